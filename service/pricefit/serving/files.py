"""Prices every row of a file."""

from collections.abc import Iterator
from pathlib import Path

from pricefit.errors import InvalidError, quoted
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Cell
from pricefit.schemas.predictions import FileOptions, Wishes
from pricefit.serving.pricer import Pricer
from pricefit.settings import Settings
from pricefit.tables.cells import name_key
from pricefit.tables.export import Rows, annotate

ADDED = ("predicted", "low", "high", "warnings")


def price_file(pricer: Pricer, source: Path, out: Path, options: FileOptions, settings: Settings) -> list[Note]:
    """Writes the file's rows to `out` with ADDED after them. Returns the notes on how the file was read."""
    features = {name_key(field.name): field for field in pricer.predictor.fields.features}

    def added_columns(rows: Rows) -> dict[str, tuple[Cell, ...]]:
        names = {name: features[key].name for name in rows[0] if (key := name_key(name)) in features}
        for key in sorted(features.keys() - set(map(name_key, names))):
            name = features[key].name
            raise InvalidError(
                f"The file has no column {quoted(name)}, which the model needs. Add it, blank where it is unknown, "
                'or train with "features" set to the columns that the file has.',
                "missing_field",
                field=name,
            )
        instances = [{field: row[name] for name, field in names.items()} for row in rows]
        return dict(
            zip(ADDED, zip(*_cells(pricer, instances, Wishes(interval=options.interval)), strict=True), strict=True)
        )

    return annotate(
        source, options, settings, {key: field.reading for key, field in features.items()}, added_columns, out
    )


def _cells(pricer: Pricer, instances: Rows, wishes: Wishes) -> Iterator[tuple[Cell, ...]]:
    """A row that cannot be priced says why, and spoils no other: halving the batch finds it."""
    try:
        predictions = pricer.price(instances, wishes)
    except InvalidError as error:
        if len(instances) == 1:
            yield None, None, None, f"{error.code}: {str(error).replace(', row 0', '').replace('Row 0', 'The row')}"
        else:
            yield from _cells(pricer, instances[: len(instances) // 2], wishes)
            yield from _cells(pricer, instances[len(instances) // 2 :], wishes)
        return
    for each in predictions:
        warnings = " ".join([f"{note['code']}: {note['message']}" for note in each["warnings"]])
        yield each["value"], each["low"], each["high"], warnings
