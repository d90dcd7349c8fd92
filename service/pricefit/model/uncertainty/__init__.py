"""How far from its price a sale may fall."""
