"""Choosing kernels: a map, and interactions among columns."""
