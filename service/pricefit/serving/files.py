"""Prices every row of a file."""

from pathlib import Path

import polars as pl

from pricefit.errors import InvalidError, quoted
from pricefit.schemas.common import Note
from pricefit.schemas.predictions import FileOptions, PredictOptions
from pricefit.serving.pricer import Prediction, Pricer
from pricefit.settings import Settings
from pricefit.tables.export import Columns, annotate
from pricefit.tables.parse.cells import name_key


def price_file(pricer: Pricer, source: Path, out: Path, options: FileOptions, settings: Settings) -> list[Note]:
    """Writes the file's rows to `out` with their prices after them. Returns the notes on the file."""
    readings = {name_key(field.name): field.reading for field in pricer.predictor.fields.features}
    wanted = PredictOptions(interval=options.interval, explain=options.explain, row_errors=True)
    rows = unpriced = 0

    def add(columns: Columns) -> pl.DataFrame:
        nonlocal rows, unpriced
        added = _added_columns(pricer, wanted, columns)
        rows, unpriced = rows + added.height, unpriced + added["predicted"].null_count()
        return added.with_columns(pl.col(pl.Float64).round_sig_figs(options.digits)) if options.digits else added

    notes = annotate(source, options, settings, readings, add, out)
    message = f"Rows that could not be priced: {unpriced:,} of {rows:,}. The warnings column says why."
    return [Note(code="rows_not_priced", message=message), *notes] if unpriced else notes


def _added_columns(pricer: Pricer, options: PredictOptions, columns: Columns) -> pl.DataFrame:
    fields = pricer.predictor.fields
    features = {name_key(field.name): field for field in fields.features}
    if not columns:
        listed = ", ".join(quoted(field.name) for field in fields.features[:20])
        message = f"The file has none of the model's columns. It needs one or more of {listed}."
        raise InvalidError(message, "missing_field", field=fields.features[0].name)
    names = [features[key].name for key in columns]
    instances = [dict(zip(names, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    predictions = pricer.price(instances, options)
    added = [
        pl.Series("predicted", [each["value"] for each in predictions], pl.String if fields.classes else pl.Float64),
        *(pl.Series(name, [each[name] for each in predictions], pl.Float64) for name in ("low", "high")),
        pl.Series("warnings", list(map(_sentences, predictions)), pl.String),
    ]
    if fields.time:
        added.append(pl.Series("as_of", [each.get("as_of") for each in predictions], pl.String))
    if options.explain:
        added.append(pl.Series("baseline", [each.get("baseline") for each in predictions], pl.Float64))
        shares = [each.get("contributions", {}) for each in predictions]
        added += (pl.Series(f"{name}_contribution", [each.get(name) for each in shares], pl.Float64) for name in names)
    return pl.DataFrame(added)


def _sentences(prediction: Prediction) -> str | None:
    if error := prediction.get("error"):
        return f"{error['code']}: {error['error']}"
    return " ".join([f"{note['code']}: {note['message']}" for note in prediction["warnings"]]) or None
