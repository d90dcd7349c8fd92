"""The service's API as Python calls."""

import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, Self, overload

from narwhals.typing import IntoFrame

from pricefit import frames
from pricefit.client.batches import predict_in_batches
from pricefit.client.transport import JobError, Transport, UnreachableError, route, to_json
from pricefit.frames import Row
from pricefit.schemas.common import Health, Note
from pricefit.schemas.datasets import Cell, Dataset, DatasetRows, Datasets
from pricefit.schemas.jobs import UNFINISHED, History, Job, Jobs, Point, RowSetAside, SetAside
from pricefit.schemas.models import (
    AddedVersion,
    Evaluation,
    Form,
    Group,
    HeldOut,
    Holdout,
    IndexPoint,
    Model,
    Models,
    ModelSummary,
    PriceIndex,
    Report,
    Version,
)
from pricefit.schemas.predictions import Comparable, Comparables, Prediction
from pricefit.schemas.tensorflow_serving import ModelMetadata, ModelStatus, TensorReply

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

    def upload(self, source: Source | IntoFrame | list[Row], name: str | None = None, /, **reading: Any) -> Dataset:
        """Stores a file, a frame or a list of dicts. A frame's categorical columns stay categories."""
        content: Any = source
        if (frame := frames.as_frame(source)) is not None:
            content, reading = frames.to_csv(frame), _frame_options(frames.categorical_columns(frame), reading)
        elif isinstance(source, list):
            content = to_json(frames.to_rows(source))
        with _form(content, name) as files:
            return self._call(Dataset, "POST", "/datasets", files=files, params=reading)

    def reread(self, id: str, /, **reading: Any) -> Dataset:
        """A new dataset from the same file, with these options on top of those that the table was read with."""
        return self._call(Dataset, "POST", route("datasets", id, "reread"), params=reading)

    def datasets(self, limit: int = 100, offset: int = 0) -> list[Dataset]:
        return self._call(Datasets, "GET", "/datasets", params={"limit": limit, "offset": offset}).datasets

    def dataset(self, id: str) -> Dataset:
        return self._call(Dataset, "GET", route("datasets", id))

    def rows(self, id: str, limit: int = 100, offset: int = 0) -> list[dict[str, Cell]]:
        """A dataset's rows as they were read, in the file's order."""
        page = {"limit": limit, "offset": offset}
        return self._call(DatasetRows, "GET", route("datasets", id, "rows"), params=page).rows

    def delete_dataset(self, id: str) -> None:
        self._transport.read("DELETE", route("datasets", id))

    def train(self, dataset: str | list[str], target: str, **options: object) -> Job:
        """Returns once the job has succeeded, and raises JobError if it does not."""
        *_, job = self.follow(self.start(dataset, target, **options).id)
        if job.status != "succeeded":
            raise JobError(job.error or f"Job {job.id} was cancelled.", job.code or job.status, job=job.id)
        return job

    def start(self, dataset: str | list[str], target: str, /, **options: object) -> Job:
        """Returns once the job is queued."""
        return self._call(Job, "POST", "/jobs", {**_finite(options), "dataset": dataset, "target": target})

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

    def set_aside(self, id: str, limit: int = 100, offset: int = 0) -> list[RowSetAside]:
        """The rows that a job did not train on, each with its reason."""
        page = {"limit": limit, "offset": offset}
        return self._call(SetAside, "GET", route("jobs", id, "set_aside"), params=page).set_aside

    def cancel(self, id: str) -> Job:
        return self._call(Job, "POST", route("jobs", id, "cancel"))

    def delete_job(self, id: str) -> None:
        self._transport.read("DELETE", route("jobs", id))

    def models(self, limit: int = 100, offset: int = 0) -> list[ModelSummary]:
        return self._call(Models, "GET", "/models", params={"limit": limit, "offset": offset}).models

    def model(self, name: str = "default") -> Model:
        return self._call(Model, "GET", route("models", name))

    def version(self, model: str = "default", version: int | str = "live") -> Version:
        return self._call(Version, "GET", route("models", model, "versions", version))

    def promote(self, model: str, version: int) -> Model:
        return self._call(Model, "PUT", route("models", model, "live"), {"version": version})

    def schema(self, model: str = "default") -> Form:
        """What a form needs: the live version's fields, their ranges and common levels, and an example."""
        return self._call(Form, "GET", route("models", model, "schema"))

    def evaluate(
        self, dataset: str, model: str = "default", version: int | str = "live", **options: object
    ) -> Evaluation:
        """Scores the version on an uploaded table, leaving out the rows that it was trained on."""
        path = route("models", model, "versions", version, "evaluate")
        return self._call(Evaluation, "POST", path, {**_finite(options), "dataset": dataset})

    def holdout(self, model: str = "default", version: int | str = "live") -> list[HeldOut]:
        return self._call(Holdout, "GET", route("models", model, "versions", version, "holdout")).holdout

    def download_checkpoint(self, out: str | Path, model: str = "default", version: int | str = "live") -> None:
        self._transport.download("GET", route("models", model, "versions", version, "checkpoint"), out)

    def download_saved_model(self, out: str | Path, model: str = "default", version: int | str = "live") -> None:
        self._transport.download("GET", route("models", model, "versions", version, "saved_model"), out)

    def import_version(self, source: Source, model: str = "default", promote: bool | str = "auto") -> AddedVersion:
        """Adds the version in a checkpoint zip to the model."""
        with _form(source) as files:
            path = route("models", model, "versions")
            return self._call(AddedVersion, "POST", path, files=files, params={"promote": promote})

    def comparables(
        self, row: Mapping[str, object], model: str = "default", version: int | str = "live", count: int = 5
    ) -> list[Comparable]:
        request = {"instance": frames.to_rows([row])[0], "count": count}
        return self._call(
            Comparables, "POST", route("models", model, "versions", version, "comparables"), request
        ).comparables

    def report(
        self,
        model: str = "default",
        version: int | str = "live",
        by: str | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> list[Group]:
        """Metrics on the held-out rows, by a column or else by bands of value."""
        query = {"limit": limit, "offset": offset} | ({} if by is None else {"by": by})
        return self._call(Report, "GET", route("models", model, "versions", version, "report"), params=query).groups

    def index(self, model: str = "default", version: int | str = "live") -> list[IndexPoint]:
        return self._call(PriceIndex, "GET", route("models", model, "versions", version, "index")).index

    def delete_version(self, model: str, version: int) -> None:
        self._transport.read("DELETE", route("models", model, "versions", version))

    def delete_model(self, name: str) -> None:
        self._transport.read("DELETE", route("models", name))

    @overload
    def predict(
        self, rows: Sequence[Mapping[str, object]], model: str = ..., **options: object
    ) -> list[Prediction]: ...
    @overload
    def predict(self, rows: IntoFrame, model: str = ..., **options: object) -> Any: ...
    def predict(self, rows: Any, model: str = "default", **options: object) -> Any:
        """A `Prediction` for each dict, or for a frame a frame of the same library, with a row for each of its rows."""
        frame, request = frames.as_frame(rows), {**_finite(options), "model": model}
        predictions = predict_in_batches(self._transport, frames.to_rows(rows if frame is None else frame), request)
        return [*map(Prediction.model_validate, predictions)] if frame is None else frames.to_frame(predictions, frame)

    def predict_file(self, source: Source, out: str | Path, model: str = "default", /, **options: Any) -> list[Note]:
        """Writes the file's rows to `out`, as CSV with prices added. Returns the notes on how it was read."""
        query = {**options, "model": model}
        with _form(source) as files:
            headers = self._transport.download("POST", "/predict/file", out, files=files, params=query)
        return [Note(**note) for note in json.loads(headers["Pricefit-Notes"])]

    def serving_status(self, model: str = "default", version: int | None = None) -> ModelStatus:
        """This method and the next two speak TensorFlow Serving's protocol."""
        return self._call(ModelStatus, "GET", _serving_route(model, version))

    def serving_metadata(self, model: str = "default", version: int | None = None) -> ModelMetadata:
        return self._call(ModelMetadata, "GET", _serving_route(model, version) + "/metadata")

    def serving_predict(self, model: str = "default", version: int | None = None, **request: object) -> TensorReply:
        """`request` is `instances` or `inputs`, sent as it is in one call."""
        return self._call(TensorReply, "POST", _serving_route(model, version) + ":predict", request)

    def health(self) -> Health:
        return self._call(Health, "GET", "/healthz")

    def readiness(self) -> Health:
        return self._call(Health, "GET", "/readyz")

    def metrics(self) -> str:
        """In Prometheus's text format."""
        return self._transport.read("GET", "/metrics").decode()


def _serving_route(model: str, version: int | None) -> str:
    return route("v1", "models", model) + ("" if version is None else route("versions", version))


def _finite(options: Mapping[str, object]) -> dict[str, object]:
    """Turns NaN and infinity into text, which the service refuses. JSON would make them null, the default."""
    return {k: str(v) if isinstance(v, float) and not math.isfinite(v) else v for k, v in options.items()}


def _frame_options(categorical: list[str], given: dict[str, Any]) -> dict[str, Any]:
    """How to read the CSV that a frame becomes. The caller's options come last, so they win."""
    types = given.get("types", [])
    types = [*(f"{name}:category" for name in categorical), *([types] if isinstance(types, str) else types)]
    return {"encoding": "utf-8", "delimiter": ",", "decimal": ".", "header_row": 1, **given, "types": types}


@contextmanager
def _form(source: Source, name: str | None = None) -> Iterator[dict[str, tuple[str, BinaryIO]]]:
    source = io.BytesIO(source) if isinstance(source, bytes) else source
    with Path(source).open("rb") if isinstance(source, str | Path) else nullcontext(source) as file:
        yield {"file": (name or Path(str(getattr(file, "name", "table"))).name, file)}
