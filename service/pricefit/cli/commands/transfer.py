"""`pricefit export` and `import`"""

from pathlib import Path
from typing import Annotated

import typer

from pricefit.cli.connection import AsJson, ModelName, Url, VersionOrLive, connected, print_json, printable


def export(
    out: Annotated[Path, typer.Argument(dir_okay=False, metavar="OUT.zip")],
    saved_model: Annotated[bool, typer.Option("--saved-model", help="As a TensorFlow SavedModel.")] = False,
    model: ModelName = "default",
    version: VersionOrLive = "live",
    url: Url = None,
) -> None:
    """Download a version, to import into another service or to open with `pricefit.load`."""
    with connected(url, as_json=False) as client:
        (client.download_saved_model if saved_model else client.download_checkpoint)(out, model, version)
    typer.echo(printable(f"Saved {out}"))


def import_version(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="FILE.zip")],
    model: ModelName = "default",
    promote: Annotated[bool | None, typer.Option(help="Whether it goes live.", show_default="on evidence")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Add an exported version to a model."""
    from pricefit.cli import display

    with connected(url, as_json) as client:
        added = client.import_version(file, model, "auto" if promote is None else promote)
        if as_json:
            print_json(added)
        else:
            typer.echo(
                f"Version {added.version} of {added.model} is {'live' if added.promoted else 'saved, but not live'}."
            )
            display.notes(added.warnings, "Warning", "yellow")
