"""A version as a TensorFlow SavedModel, in standard ops only."""
