"""The service's API as Python calls."""

import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, Self

from pricefit.client.transport import JobError, Transport, UnreachableError, route
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Dataset
from pricefit.schemas.jobs import UNFINISHED, History, Job, Jobs, Point
from pricefit.schemas.models import Model, Models, ModelSummary, Version
from pricefit.schemas.predictions import Prediction, Predictions

Source = str | Path | bytes | BinaryIO
"""A file's path, its content, or the file itself."""


class Client:
    """Keyword options are the API's own. Every failure is a PricefitError with the service's message and code."""

    def __init__(self, url: str = "http://127.0.0.1:8000", key: str | None = None) -> None:
        self._transport = Transport(url, key)
        self._call, self.url = self._transport.call, self._transport.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.http.close()

    def upload(self, source: Source, name: str | None = None, /, **reading: Any) -> Dataset:
        with _form(source, name) as files:
            return self._call(Dataset, "POST", "/datasets", files=files, params=reading)

    def delete_dataset(self, id: str) -> None:
        with self._transport.stream("DELETE", route("datasets", id)):
            pass

    def train(self, dataset: str | list[str], target: str, **options: object) -> Job:
        """Returns once the job has succeeded, and raises JobError if it does not."""
        *_, job = self.follow(self.start(dataset, target, **options).id)
        if job.status != "succeeded":
            raise JobError(job.error or f"Job {job.id} was cancelled.", job.code or job.status, job=job.id)
        return job

    def start(self, dataset: str | list[str], target: str, /, **options: object) -> Job:
        """Returns once the job is queued."""
        return self._call(Job, "POST", "/jobs", {**_spelt(options), "dataset": dataset, "target": target})

    def follow(self, id: str) -> Iterator[Job]:
        """The job now and at each change, ending with its final state."""
        with self._transport.stream("GET", route("jobs", id, "events")) as events:
            for line in events.iter_lines():
                if line.startswith("data:"):
                    yield (job := Job.model_validate_json(line.removeprefix("data:")))
                    if job.status not in UNFINISHED:
                        return
        raise UnreachableError(f"The service at {self.url} stopped before job {id} ended.")

    def job(self, id: str) -> Job:
        return self._call(Job, "GET", route("jobs", id))

    def jobs(self, limit: int = 100, offset: int = 0) -> list[Job]:
        return self._call(Jobs, "GET", "/jobs", params={"limit": limit, "offset": offset}).jobs

    def history(self, id: str) -> list[Point]:
        return self._call(History, "GET", route("jobs", id, "history")).history

    def cancel(self, id: str) -> Job:
        return self._call(Job, "POST", route("jobs", id, "cancel"))

    def models(self, limit: int = 100, offset: int = 0) -> list[ModelSummary]:
        return self._call(Models, "GET", "/models", params={"limit": limit, "offset": offset}).models

    def model(self, name: str = "default") -> Model:
        return self._call(Model, "GET", route("models", name))

    def version(self, model: str = "default", version: int | str = "live") -> Version:
        return self._call(Version, "GET", route("models", model, "versions", version))

    def promote(self, model: str, version: int) -> Model:
        return self._call(Model, "PUT", route("models", model, "live"), {"version": version})

    def predict(
        self, rows: Sequence[Mapping[str, object]], model: str = "default", **options: object
    ) -> list[Prediction]:
        request = {**options, "model": model, "instances": list(map(_spelt, rows))}
        return self._call(Predictions, "POST", "/predict", request).predictions

    def predict_file(self, source: Source, out: str | Path, model: str = "default", /, **options: Any) -> list[Note]:
        """Writes the file's rows to `out`, as CSV with prices added. Returns the notes on how it was read."""
        query = {**options, "model": model}
        with (
            _form(source) as files,
            self._transport.stream("POST", "/predict/file", files=files, params=query) as reply,
        ):
            with Path(out).open("wb") as file:
                file.writelines(reply.iter_bytes())
            return [Note(**note) for note in json.loads(reply.headers["Pricefit-Notes"])]


def _spelt(values: Mapping[str, object]) -> dict[str, object]:
    """JSON has no NaN or infinity. As text, a row's NaN is read as missing, and the others are refused."""
    return {k: str(v) if isinstance(v, float) and not math.isfinite(v) else v for k, v in values.items()}


@contextmanager
def _form(source: Source, name: str | None = None) -> Iterator[dict[str, tuple[str, BinaryIO]]]:
    source = io.BytesIO(source) if isinstance(source, bytes) else source
    with Path(source).open("rb") if isinstance(source, str | Path) else nullcontext(source) as file:
        yield {"file": (name or Path(str(getattr(file, "name", "table"))).name, file)}
