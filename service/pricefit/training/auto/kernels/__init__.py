"""Chooses the kernels: one for location, and one for interactions among columns."""
