"""Hands the catalogue's jobs to Dask. It runs in the service's first process."""
