"""Feature blocks, and the encoder that joins their columns into one matrix."""
