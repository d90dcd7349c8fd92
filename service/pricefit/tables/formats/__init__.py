"""A file's bytes → a grid of cells."""
