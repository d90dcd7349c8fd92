"""Gradient descent: all that surrounds the loop."""
