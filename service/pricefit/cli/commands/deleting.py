"""`pricefit delete`"""

from typing import Annotated

import typer

from pricefit.cli.connection import AsJson, Url, connected, print_json, printable

app = typer.Typer(help="Delete a dataset, a job, a version or a model. It cannot be undone.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID")]
Name = Annotated[str, typer.Argument(metavar="MODEL")]


@app.command()
def dataset(id: Id, url: Url = None, as_json: AsJson = False) -> None:
    """Delete a table that no unfinished job needs. Models that were trained on it keep working."""
    with connected(url, as_json) as client:
        client.delete_dataset(id)
        _report(f"dataset {id}", as_json)


@app.command()
def job(id: Id, url: Url = None, as_json: AsJson = False) -> None:
    """Delete a job that has ended, and its history. Its version stays."""
    with connected(url, as_json) as client:
        client.delete_job(id)
        _report(f"job {id}", as_json)


@app.command()
def version(
    model: Name, version: Annotated[int, typer.Argument(metavar="VERSION")], url: Url = None, as_json: AsJson = False
) -> None:
    """Delete a version that is not live."""
    with connected(url, as_json) as client:
        client.delete_version(model, version)
        _report(f"version {version} of {model}", as_json)


@app.command()
def model(name: Name, url: Url = None, as_json: AsJson = False) -> None:
    """Delete a model with all its versions."""
    with connected(url, as_json) as client:
        client.delete_model(name)
        _report(f"model {name}", as_json)


def _report(deleted: str, as_json: bool) -> None:
    print_json({"deleted": deleted}) if as_json else typer.echo(printable(f"Deleted {deleted}."))
