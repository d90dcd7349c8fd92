"""The evidence for a price: comparable sales, weak spots, and whether a version still holds."""
