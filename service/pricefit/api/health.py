"""Health checks, for load balancers and container engines."""

from fastapi import APIRouter

from pricefit.api.service import TheService
from pricefit.schemas.common import Error, Health

router = APIRouter(tags=["Health"])


@router.get("/healthz")
async def health() -> Health:
    """The process is up."""
    return Health()


@router.get("/readyz", responses={500: {"model": Error, "description": "The catalogue cannot be read"}})
def readiness(service: TheService) -> Health:
    """The service can read its catalogue, and so can serve, even with no model or a damaged one."""
    service.store.models.revisions()
    return Health()
