"""The catalogue (SQL) and the files."""
