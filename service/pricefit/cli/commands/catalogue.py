"""`pricefit datasets`, `reread`, `models`, `promote`, `jobs` and `cancel`"""

from typing import Annotated

import typer

from pricefit.cli.commands.training import require_success
from pricefit.cli.connection import AsJson, ReadOverrides, TypeOverrides, Url, connected, print_json, read_options

Limit = Annotated[int, typer.Option(help="The most to list, newest first.")]


def datasets(limit: Limit = 100, url: Url = None, as_json: AsJson = False) -> None:
    """List the uploaded tables."""
    from pricefit.cli import display

    with connected(url, as_json) as client:
        listed = client.datasets(limit)
        print_json(listed) if as_json else display.datasets(listed)


def reread(
    id: Annotated[str, typer.Argument(metavar="DATASET")],
    types: TypeOverrides = None,
    reading: ReadOverrides = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Read an uploaded table's file again with corrections, and print the new dataset's id."""
    from pricefit.cli import display

    options = read_options(reading, types)
    with connected(url, as_json) as client:
        display.dataset(dataset := client.reread(id, **options))
        print_json(dataset) if as_json else typer.echo(dataset.id)


def models(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="List this model's versions.")] = None,
    limit: Limit = 100,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or one model's versions side by side."""
    from pricefit.cli import display

    with connected(url, as_json) as client:
        if name:
            model = client.model(name)
            model = model.model_copy(update={"versions": model.versions[:limit]})
            print_json(model) if as_json else display.versions(model)
        elif as_json:
            print_json(client.models(limit))
        else:
            display.models([client.model(each.name) for each in client.models(limit)])


def promote(
    model: Annotated[str, typer.Argument(metavar="MODEL")],
    version: Annotated[int, typer.Argument(metavar="VERSION")],
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make a version live. Naming an earlier one rolls back."""
    with connected(url, as_json) as client:
        changed = client.promote(model, version)
        print_json(changed) if as_json else typer.echo(f"Version {changed.live} of {changed.name} is live.")


def jobs(
    id: Annotated[str | None, typer.Argument(metavar="ID", help="Follow this job to its end.")] = None,
    limit: Limit = 20,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the training jobs, or follow one. Ctrl-C leaves it running."""
    from pricefit.cli import display, progress

    with connected(url, as_json) as client:
        if id is None:
            listed = client.jobs(limit)
            print_json(listed) if as_json else display.jobs(listed)
            return
        job = progress.training(client.follow(id))
        if as_json:
            print_json(job)
        elif job.version:
            display.outcome(job, client.version(job.model, job.version))
        require_success(job)


def cancel(id: Annotated[str, typer.Argument(metavar="ID")], url: Url = None, as_json: AsJson = False) -> None:
    """Stop a queued or running job."""
    with connected(url, as_json) as client:
        job = client.cancel(id)
        print_json(job) if as_json else typer.echo(f"Job {job.id} is cancelled.")
