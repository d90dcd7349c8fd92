"""What the commands share: their options, the connection to the service, and the reporting of errors."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pricefit.cli.remedies import worded
from pricefit.errors import PricefitError, quoted

if TYPE_CHECKING:
    from pricefit.client import Client
    from pricefit.settings import Settings

FAILED, UNREACHABLE, STALE = 1, 3, 4
"""Exit codes. Typer adds 2 for a wrong command line and 130 for Ctrl-C."""

ADVICE = {
    "unreachable": "Start it with `pricefit serve`, or say where it is with --url.",
    "unauthorized": "This command sends the key in PRICEFIT_API_KEY.",
}

Url = Annotated[
    str | None, typer.Option(envvar="PRICEFIT_URL", help="The service.", show_default="http://127.0.0.1:8000")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
ModelName = Annotated[str, typer.Option("--model", "-m", help="The model's name.")]
VersionOrLive = Annotated[str, typer.Option("--version", help="A version's number, or live.")]
StoredTable = Annotated[str | None, typer.Option("--dataset", help="An uploaded table's id, in place of FILE.")]
ReadOverrides = Annotated[
    list[str] | None,
    typer.Option("--read", metavar="NAME=VALUE", help="Override how the file is read, as in sheet=Sales."),
]
TypeOverrides = Annotated[
    list[str] | None, typer.Option("--type", metavar="COLUMN:TYPE", help="Correct a type, as in zip:category.")
]

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """The text with its control characters escaped, so that a terminal shows them and does not obey them."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    typer.echo(json.dumps(to_jsonable_python(value), indent=2))


def pairs(arguments: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for argument in arguments or ():
        name, equals, value = argument.partition("=")
        if not equals or name in found:
            fault = "repeats a name" if equals else "is not NAME=VALUE"
            raise typer.BadParameter(printable(f"{quoted(argument)} {fault}."))
        found[name] = value
    return found


def read_options(reading: list[str] | None, types: list[str] | None) -> dict[str, Any]:
    """The query options that `--read` and `--type` stand for."""
    options = pairs(reading)
    return {**options, "types": [*(types or []), *filter(None, [options.get("types")])]}


def require_one_table(file: Path | None, stored: str | None, is_corrected: bool) -> None:
    """`is_corrected` is whether `--read` or `--type` was given, which only a file can take."""
    if bool(file) == bool(stored) or (stored and is_corrected):
        raise typer.BadParameter("Give either FILE or --dataset. To correct an uploaded table, use `pricefit reread`.")


def read_settings(**given: Any) -> Settings:
    from pydantic import ValidationError

    from pricefit.settings import Settings

    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as faults:
        reasons = [": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in faults.errors()]
        raise PricefitError(f"A setting is wrong. {'. '.join(reasons)}") from None


def client_for(settings: Settings, url: str | None = None) -> Client:
    from pricefit.client import Client

    return Client(url or settings.url, settings.api_key.get_secret_value() if settings.api_key else None)


@contextmanager
def connected(url: str | None, as_json: bool) -> Iterator[Client]:
    with plain_errors(as_json), client_for(read_settings(), url) as client:
        yield client


@contextmanager
def plain_errors(as_json: bool = False) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader has all that it wants, as with `| head`; Typer ends quietly
        raise
    except (PricefitError, OSError) as fault:
        error = fault if isinstance(fault, PricefitError) else PricefitError(str(fault), "file_error")
        if as_json:
            print_json({"error": str(error), "code": error.code, **error.details})
        typer.echo(printable(f"pricefit: {_message(error)}"), err=True)
        raise typer.Exit(UNREACHABLE if error.code == "unreachable" else FAILED) from None


def _message(error: PricefitError) -> str:
    from pricefit.schemas.common import Remedy

    remedy = Remedy.model_validate(error.details["remedy"]) if "remedy" in error.details else None
    return f"{worded(str(error), remedy)} {ADVICE.get(error.code, '')}".rstrip()
