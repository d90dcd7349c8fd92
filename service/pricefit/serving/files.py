"""Prices every row of a file."""

from pathlib import Path

import polars as pl

from pricefit.errors import InvalidError, listed
from pricefit.model.fields import Fields
from pricefit.schemas.common import Note
from pricefit.schemas.predictions import FileOptions, PredictOptions
from pricefit.serving.pricer import Prediction, Pricer
from pricefit.settings import Settings
from pricefit.tables.export import Columns, annotate
from pricefit.tables.parse.cells import name_key


def price_file(pricer: Pricer, source: Path, out: Path, options: FileOptions, settings: Settings) -> list[Note]:
    """Writes the file's rows to `out` with their prices after them. Returns the notes on the file."""
    fields = pricer.predictor.fields
    readings = {name_key(field.name): field.reading for field in fields.features}
    wanted = PredictOptions(**options.model_dump(include={"interval", "explain", "strict"}), row_errors=True)
    rows, unpriced, found = 0, 0, list[Note]()

    def add(columns: Columns) -> pl.DataFrame:
        nonlocal rows, unpriced
        if not rows:
            found.extend(_absent_columns(fields, columns, options.strict))
        added = _added_columns(pricer, wanted, columns)
        rows, unpriced = rows + added.height, unpriced + added["predicted"].null_count()
        return added.with_columns(pl.col(pl.Float64).round_sig_figs(options.digits)) if options.digits else added

    notes = annotate(source, options, settings, readings, add, out)
    if unpriced:
        message = f"Rows that could not be priced: {unpriced:,} of {rows:,}. The warnings column says why."
        found.insert(0, Note(code="rows_not_priced", message=message))
    return found + notes


def _absent_columns(fields: Fields, columns: Columns, strict: bool) -> list[Note]:
    """A column that the file names otherwise would make every price worse, so the whole file gets a note."""
    absent = [field.name for field in fields.features if name_key(field.name) not in columns]
    if not columns:
        message = f"The file has none of the model's columns. It needs one or more of {listed(absent, 20)}."
        raise InvalidError(message, "missing_field", field=absent[0])
    if not (absent := [name for name in absent if name != fields.time]):
        return []
    lack = f"The file has no column for {listed(absent, 5)}"
    if strict:
        raise InvalidError(f"{lack}, and strict is set.", "missing_field", field=absent[0])
    return [Note(code="fields_left_out", message=f"{lack}, so every row was priced from its other facts.")]


def _added_columns(pricer: Pricer, options: PredictOptions, columns: Columns) -> pl.DataFrame:
    fields = pricer.predictor.fields
    features = {name_key(field.name): field for field in fields.features}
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
