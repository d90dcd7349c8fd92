"""Routes and access. No arithmetic and no SQL."""
