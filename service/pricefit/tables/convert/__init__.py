"""Whole columns of text → stored numbers, days or level codes."""
