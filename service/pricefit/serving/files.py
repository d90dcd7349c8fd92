"""Prices every row of a file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from pricefit.errors import InvalidError, quoted
from pricefit.model.fields import Field
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Cell
from pricefit.schemas.predictions import FileOptions, PredictOptions
from pricefit.serving.instances import read_text
from pricefit.serving.pricer import Prediction, Pricer
from pricefit.settings import Settings
from pricefit.tables.export import Columns, annotate
from pricefit.tables.parse.cells import name_key


def price_file(pricer: Pricer, source: Path, out: Path, options: FileOptions, settings: Settings) -> list[Note]:
    """Writes the file's rows to `out` with their prices after them. Returns the notes on how the file was read."""
    readings = {name_key(field.name): field.reading for field in pricer.predictor.fields.features}
    add = partial(_added_columns, pricer, PredictOptions(interval=options.interval, explain=options.explain))
    return annotate(source, options, settings, readings, add, out)


def _added_columns(pricer: Pricer, options: PredictOptions, columns: Columns) -> pl.DataFrame:
    fields = pricer.predictor.fields
    features = {name_key(field.name): field for field in fields.features}
    if not columns:
        listed = ", ".join(quoted(field.name) for field in fields.features[:20])
        message = f"The file has none of the model's columns. It needs one or more of {listed}."
        raise InvalidError(message, "missing_field", field=fields.features[0].name)
    names = [features[key].name for key in columns]
    instances = [dict(zip(names, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    try:
        predictions = pricer.price(instances, options)
    except InvalidError:
        # Halving alone would find these too, but at the cost of pricing most rows many times.
        bad = {row for field in fields.numeric for row in _unreadable(field, columns.get(name_key(field.name), []))}
        good = _priced(pricer, [each for row, each in enumerate(instances) if row not in bad], options)
        predictions = [
            next(_priced(pricer, [each], options) if row in bad else good) for row, each in enumerate(instances)
        ]
    added = [
        pl.Series("predicted", [each["value"] for each in predictions], pl.String if fields.classes else pl.Float64),
        *(pl.Series(name, [each[name] for each in predictions], pl.Float64) for name in ("low", "high")),
        pl.Series(
            "warnings", [_sentences(each["warnings"]) if each["warnings"] else None for each in predictions], pl.String
        ),
    ]
    if fields.time:
        added.append(pl.Series("as_of", [each.get("as_of") for each in predictions], pl.String))
    if options.explain:
        added.append(pl.Series("baseline", [each.get("baseline") for each in predictions], pl.Float64))
        shares = [each.get("contributions", {}) for each in predictions]
        added += (pl.Series(f"{name}_contribution", [each.get(name) for each in shares], pl.Float64) for name in names)
    return pl.DataFrame(added)


def _unreadable(field: Field, cells: list[Cell]) -> list[int]:
    """The rows whose text in this column would be refused."""
    refused = set()
    for text in {cell for cell in cells if isinstance(cell, str)}:
        try:
            read_text(field, text)
        except ValueError:
            refused.add(text)
    return [row for row, cell in enumerate(cells) if cell in refused] if refused else []


def _priced(pricer: Pricer, instances: list[dict[str, Cell]], options: PredictOptions) -> Iterator[Prediction]:
    """A row that cannot be priced says why, and spoils no other: halving the batch finds it."""
    try:
        yield from pricer.price(instances, options)
    except InvalidError as error:
        if len(instances) == 1:
            message = str(error).replace(", row 0", "").replace("Row 0", "The row")
            yield {"value": None, "low": None, "high": None, "warnings": [{"code": error.code, "message": message}]}
        else:
            yield from _priced(pricer, instances[: len(instances) // 2], options)
            yield from _priced(pricer, instances[len(instances) // 2 :], options)


def _sentences(warnings: list[dict[str, str]]) -> str:
    return " ".join([f"{note['code']}: {note['message']}" for note in warnings])
