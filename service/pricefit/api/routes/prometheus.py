"""/metrics"""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from pricefit.api.bodies import StrictRoute
from pricefit.api.service import TheService

router = APIRouter(tags=["Health"], route_class=StrictRoute)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(service: TheService) -> Response:
    """Requests, latency, jobs and warnings, in Prometheus's format, summed over the API processes."""
    return Response(generate_latest(service.metrics), media_type=CONTENT_TYPE_PLAIN_0_0_4)
