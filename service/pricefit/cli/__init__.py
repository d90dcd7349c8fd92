"""The `pricefit` command."""
