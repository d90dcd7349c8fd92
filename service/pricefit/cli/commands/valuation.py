"""`pricefit comparables`, `report`, `index`, `evaluate` and `set-aside`"""

from pathlib import Path
from typing import Annotated

import typer

from pricefit.cli.connection import (
    STALE,
    AsJson,
    ModelName,
    ReadOverrides,
    StoredTable,
    TypeOverrides,
    Url,
    VersionOrLive,
    connected,
    pairs,
    print_json,
    read_options,
    require_one_table,
)

By = Annotated[str | None, typer.Option(metavar="COLUMN", help="Group the rows by this column.")]
Limit = Annotated[int, typer.Option(help="The most to list.")]


def comparables(
    fields: Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="What is known of the item.")],
    count: int = 5,
    model: ModelName = "default",
    version: VersionOrLive = "live",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the past sales that are most like an item, with their prices adjusted to it."""
    from pricefit.cli import display

    with connected(url, as_json) as client:
        found = client.comparables(pairs(fields), model, version, count)
        print_json(found) if as_json else display.comparables(found)


def report(
    by: By = None,
    limit: Limit = 100,
    model: ModelName = "default",
    version: VersionOrLive = "live",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show where a version is weak: its held-out errors by band of value, or by a column."""
    from pricefit.cli import display

    with connected(url, as_json) as client:
        groups = client.report(model, version, by, limit)
        print_json(groups) if as_json else display.groups(groups, by or "Value")


def index(
    model: ModelName = "default", version: VersionOrLive = "live", url: Url = None, as_json: AsJson = False
) -> None:
    """Show the market's level each month, for a constant mix of items."""
    from pricefit.cli import display

    with connected(url, as_json) as client:
        points = client.index(model, version)
        print_json(points) if as_json else display.index(points)


def evaluate(
    file: Annotated[Path | None, typer.Argument(exists=True, dir_okay=False, metavar="FILE", help="New sales.")] = None,
    stored: StoredTable = None,
    by: By = None,
    model: ModelName = "default",
    version: VersionOrLive = "live",
    types: TypeOverrides = None,
    reading: ReadOverrides = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Check a version against new sales. Exits with 4 if it is stale. FILE is not kept."""
    from pricefit.cli import display

    require_one_table(file, stored, is_corrected=bool(types or reading))
    with connected(url, as_json) as client:
        dataset = client.upload(file, **read_options(reading, types)) if file else client.dataset(str(stored))
        try:
            if file:
                display.dataset(dataset)
            evaluation = client.evaluate(dataset.id, model, version, by=by)
        finally:
            if file:
                client.delete_dataset(dataset.id)
        print_json(evaluation) if as_json else display.evaluation(evaluation, by or "")
    if evaluation.verdict == "stale":
        raise typer.Exit(STALE)


def set_aside(
    id: Annotated[str, typer.Argument(metavar="JOB")], limit: Limit = 100, url: Url = None, as_json: AsJson = False
) -> None:
    """List the rows that a job did not train on, and why."""
    from pricefit.cli import display

    with connected(url, as_json) as client:
        rows = client.set_aside(id, limit)
        print_json(rows) if as_json else display.set_aside(rows)
