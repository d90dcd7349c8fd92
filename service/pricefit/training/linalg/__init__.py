"""The linear algebra of least squares."""
