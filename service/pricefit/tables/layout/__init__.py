"""Which rows of a grid are the header and the data."""
