"""A stored table as a model sees it: its classes, its rows that count, and their fingerprints."""
