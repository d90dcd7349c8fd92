"""Prices from only some of a version's fields, by small models that are fitted to its stored rows on demand."""
