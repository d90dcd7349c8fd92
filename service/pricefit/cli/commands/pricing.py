"""`pricefit predict`"""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pricefit.cli.connection import (
    AsJson,
    ModelName,
    ReadOverrides,
    TypeOverrides,
    Url,
    connected,
    pairs,
    print_json,
    printable,
    read_options,
)

if TYPE_CHECKING:
    from pricefit.client import Client
    from pricefit.schemas.common import Note


def predict(
    fields: Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...", help="One row's fields.")] = None,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", exists=True, dir_okay=False, help="Price every row of this table.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="Where the priced table goes, as CSV.")
    ] = None,
    model: ModelName = "default",
    version: Annotated[int | None, typer.Option(show_default="the live one")] = None,
    interval: Annotated[float, typer.Option(help="The chance that a sale falls within its range.")] = 0.9,
    explain: Annotated[bool, typer.Option("--explain", help="Show what each field adds to the price.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail rather than warn.")] = False,
    types: TypeOverrides = None,
    reading: ReadOverrides = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Price one row, as in `pricefit predict sqft=1650 area=Oakwood`, or a whole file."""
    from pricefit.cli import display

    _refuse(bool(fields) == bool(file), "Give either fields, as in sqft=1650 area=Oakwood, or --file.")
    _refuse(bool(fields and (output or reading or types)), "--output, --read and --type go with --file.")
    _refuse(bool(file and as_json and not output), "With --json, say where the CSV goes with --output.")
    options: dict[str, Any] = {"interval": interval} | ({} if version is None else {"version": version})
    with connected(url, as_json) as client:
        if file:
            options |= {"explain": explain, "strict": strict} | read_options(reading, types)
            notes = _price_file(client, file, output, model, options)
            display.notes(notes)
            if as_json:
                print_json({"output": output, "notes": notes})
        else:
            [prediction] = client.predict([pairs(fields)], model, explain=explain, strict=strict, **options)
            print_json(prediction) if as_json else display.prediction(prediction, interval)


def _refuse(is_wrong: bool, message: str) -> None:
    if is_wrong:
        raise typer.BadParameter(message)


def _price_file(client: Client, file: Path, output: Path | None, model: str, options: dict[str, Any]) -> list[Note]:
    from pricefit.cli import progress

    with tempfile.TemporaryDirectory() as folder:
        priced = output or Path(folder, "priced.csv")
        with progress.uploading(file) as content:
            notes = client.predict_file(content, priced, model, **options)
        if output is None:
            _print_file(priced)
    return notes


def _print_file(path: Path) -> None:
    """Writes the file to stdout: unchanged to a pipe, and with control characters escaped to a terminal."""
    with path.open("rb") as file:
        if sys.stdout.isatty():
            sys.stdout.writelines(printable(line.decode("utf-8-sig").rstrip("\r\n")) + "\n" for line in file)
        else:
            shutil.copyfileobj(file, sys.stdout.buffer)
