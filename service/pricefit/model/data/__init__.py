"""A stored table as a model sees it: the target's classes, the rows to train on, and their fingerprints."""
