"""A small typed HTTP client."""
