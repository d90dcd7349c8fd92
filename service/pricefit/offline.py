"""Prices from a downloaded checkpoint, with no service and no TensorFlow."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from pydantic import ValidationError

from pricefit import frames
from pricefit.errors import InvalidError
from pricefit.schemas.predictions import PredictOptions
from pricefit.serving.imported import open_archive


class LoadedModel:
    def __init__(self, path: str | Path) -> None:
        with TemporaryDirectory() as scratch:
            document, self._pricer = open_archive(Path(path), Path(scratch) / "version")
        self.version = document.version
        """Its features, metrics and warnings, as the service gave them."""

    def predict(self, rows: Any, **options: Any) -> Any:
        """A dict for each dict, or for a pandas or Polars frame a frame of the same library.

        The options and the results are those of `POST /predict`.
        """
        try:
            asked = PredictOptions(**options)
        except ValidationError as faults:
            raise InvalidError(". ".join(f"{each['loc'][0]}: {each['msg']}" for each in faults.errors())) from None
        frame = frames.as_frame(rows)
        instances = frames.to_rows(rows if frame is None else frame)
        predictions = orjson.loads(orjson.dumps(self._pricer.price(instances, asked))) if instances else []
        return predictions if frame is None else frames.to_frame(predictions, frame)
