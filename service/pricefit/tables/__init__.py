"""A user's file becomes a typed table."""
