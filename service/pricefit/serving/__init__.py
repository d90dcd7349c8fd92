"""Loaded versions: rows in, prices out."""
