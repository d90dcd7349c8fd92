"""A small typed HTTP client."""

from pricefit.client.client import Client
from pricefit.client.transport import JobError, UnreachableError

__all__ = ["Client", "JobError", "UnreachableError"]
