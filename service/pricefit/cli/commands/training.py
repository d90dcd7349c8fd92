"""`pricefit train`"""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pricefit.cli.connection import (
    FAILED,
    AsJson,
    ModelName,
    ReadOverrides,
    StoredTable,
    TypeOverrides,
    Url,
    connected,
    pairs,
    print_json,
    printable,
    read_options,
    require_one_table,
)
from pricefit.cli.remedies import worded
from pricefit.errors import PricefitError

if TYPE_CHECKING:
    from pricefit.client import Client
    from pricefit.schemas.jobs import Job

CHOSEN = "chosen for you"


def train(
    target: Annotated[str, typer.Option("--target", "-t", help="The column to predict.")],
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, metavar="FILE", help="A table of past sales.")
    ] = None,
    stored: StoredTable = None,
    model: ModelName = "default",
    kind: Annotated[str | None, typer.Option(help="auto, linear, logistic or mlp.", show_default="auto")] = None,
    learning_rate: Annotated[float | None, typer.Option(show_default=CHOSEN)] = None,
    epochs: Annotated[int | None, typer.Option(show_default=CHOSEN)] = None,
    feature: Annotated[list[str] | None, typer.Option(help="Use only this column. May be repeated.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Leave this column out. May be repeated.")] = None,
    types: TypeOverrides = None,
    reading: ReadOverrides = None,
    others: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any other job option, as in l2=0.1.")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Upload a table, train a model on it, and say how good it is. Ctrl-C cancels the job."""
    from pricefit.cli import display, progress

    named: dict[str, Any] = {
        "kind": kind,
        "learning_rate": learning_rate,
        "epochs": epochs,
        "features": feature,
        "exclude": exclude,
    }
    options = {name: value for name, value in named.items() if value is not None} | {"model": model}
    options |= _other_options(others, taken={*options, "dataset", "target"})
    require_one_table(file, stored, is_corrected=bool(types or reading))
    corrections = read_options(reading, types)
    with connected(url, as_json) as client:
        if file:
            with progress.uploading(file) as content:
                dataset = client.upload(content, file.name, **corrections)
            display.dataset(dataset)
            job = _start_or_delete(client, dataset.id, target, options)
        else:
            dataset = client.dataset(str(stored))
            job = client.start(dataset.id, target, **options)
        job = _follow(client, job)
        version = client.version(job.model, job.version) if job.version else None
        if as_json:
            print_json({"dataset": dataset, "job": job, "version": version})
        elif version:
            display.outcome(job, version)
        require_success(job)


def require_success(job: Job) -> None:
    if job.status != "succeeded":
        typer.echo(printable(f"pricefit: {worded(job.error or 'The job was cancelled.', job.remedy)}"), err=True)
        raise typer.Exit(FAILED)


def _start_or_delete(client: Client, dataset: str, target: str, options: dict[str, Any]) -> Job:
    """Starts a job. If it is refused, deletes the table that was just uploaded, so that retries leave no copies."""
    try:
        return client.start(dataset, target, **options)
    except PricefitError:
        with suppress(PricefitError):
            client.delete_dataset(dataset)
        raise


def _follow(client: Client, job: Job) -> Job:
    from pricefit.cli import progress

    try:
        return progress.training(client.follow(job.id))
    except KeyboardInterrupt:
        client.cancel(job.id)
        typer.echo(f"pricefit: Job {job.id} is cancelled.", err=True)
        raise


def _other_options(arguments: list[str] | None, taken: set[str]) -> dict[str, object]:
    given = pairs(arguments)
    if repeated := given.keys() & taken:
        raise typer.BadParameter(f"{min(repeated)} is already given, so --set cannot change it.")
    return {name: _parsed(value) for name, value in given.items()}


def _parsed(value: str) -> object:
    try:
        return json.loads(value)
    except ValueError:
        return value
