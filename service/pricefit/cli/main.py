"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pricefit.errors import PricefitError

if TYPE_CHECKING:
    from pricefit.settings import Settings

app = typer.Typer(
    help="Turns a table of past sales into a price API.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Host = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="The port to listen on.", show_default="8000")]
Folder = Annotated[Path | None, typer.Option(help="The data folder.", show_default="model_store")]
Workers = Annotated[int | None, typer.Option(help="API processes.", show_default="1")]


@app.command()
def serve(host: Host = None, port: Port = None, store: Folder = None, workers: Workers = None) -> None:
    """Run the service. Every setting is also an environment variable, PRICEFIT_<NAME>."""
    from pricefit.cli.serve import serve

    with _plain_errors():
        serve(_settings(host=host, port=port, store=store, workers=workers))


@app.command()
def demo(port: Port = None, store: Folder = None) -> None:
    """Run the service, train it on the example table, and print a price."""
    from pricefit.cli.demo import demonstrate
    from pricefit.cli.serve import serve

    with _plain_errors():
        serve(_settings(port=port, store=store), demonstrate)


@app.command()
def example(rows: Annotated[int, typer.Option(min=1)] = 2_000, seed: int = 0) -> None:
    """Print a table of made-up house sales, as CSV."""
    from pricefit.cli.example import example_csv

    sys.stdout.write(example_csv(rows, seed))


def _settings(**given: Any) -> "Settings":
    from pydantic import ValidationError

    from pricefit.settings import Settings

    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as faults:
        reasons = [": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in faults.errors()]
        raise PricefitError(f"A setting is wrong. {'. '.join(reasons)}") from None


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (PricefitError, OSError) as error:
        typer.echo(f"pricefit: {error}", err=True)
        raise typer.Exit(1) from None
