"""Health checks, for load balancers and container engines."""

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool

from pricefit.api.errors import replies
from pricefit.api.service import TheService
from pricefit.schemas.common import Health

router = APIRouter(tags=["Health"])


@router.get("/healthz")
async def health() -> Health:
    """The process is up."""
    return Health()


@router.get("/readyz", responses=replies(500, 503))
async def readiness(service: TheService) -> Health:
    """The service has a version loaded or can read its catalogue, and so can serve."""
    if service.registry.is_empty:
        await run_in_threadpool(service.store.models.revisions)
    return Health()
