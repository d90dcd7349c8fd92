"""The service's API as Python calls."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from pricefit.errors import PricefitError
from pricefit.schemas.datasets import Cell, Dataset
from pricefit.schemas.jobs import Job
from pricefit.schemas.models import Version
from pricefit.schemas.predictions import Prediction, Predictions

Shape = TypeVar("Shape", bound=BaseModel)


class Client:
    """Every failure is a PricefitError with the service's own message and code."""

    def __init__(self, url: str = "http://127.0.0.1:8000", key: str | None = None) -> None:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.url = url
        self._http = httpx.Client(
            base_url=url, headers=headers, timeout=httpx.Timeout(None, connect=5), trust_env=False
        )

    def upload(self, name: str, content: bytes) -> Dataset:
        return self._call(Dataset, "POST", "/datasets", files={"file": (name, content)})

    def train(self, dataset: str, target: str, **options: object) -> Job:
        """Returns once the job has ended."""
        request = {"dataset": dataset, "target": target, **options}
        return self._call(Job, "POST", "/jobs", json=request, params={"wait": 86_400})

    def version(self, model: str, version: int | str = "live") -> Version:
        return self._call(Version, "GET", f"/models/{model}/versions/{version}")

    def predict(self, rows: Sequence[Mapping[str, Cell]], model: str = "default") -> list[Prediction]:
        return self._call(Predictions, "POST", "/predict", json={"model": model, "instances": rows}).predictions

    def _call(self, shape: type[Shape], method: str, path: str, **request: Any) -> Shape:
        try:
            reply = self._http.request(method, path, **request)
        except httpx.TransportError as fault:
            raise PricefitError(f"No pricefit answers at {self.url}: {fault}.", "unreachable") from fault
        if reply.is_error:
            error = reply.json()
            raise PricefitError(error.pop("error"), **error)
        return shape.model_validate_json(reply.content)
