"""The evidence for a price: comparable sales, accuracy by group, and whether a version is still accurate."""
