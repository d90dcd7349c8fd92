"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pricefit.cli.commands import catalogue, deleting, pricing, training, transfer, valuation
from pricefit.cli.connection import plain_errors, read_settings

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

    with plain_errors():
        serve(read_settings(host=host, port=port, store=store, workers=workers))


@app.command()
def demo(port: Port = None, store: Folder = None) -> None:
    """Run the service, train it on the example table, and print a price."""
    from pricefit.cli.demo import demonstrate
    from pricefit.cli.serve import serve

    with plain_errors():
        serve(read_settings(port=port, store=store, log_level="warning"), demonstrate)


@app.command(rich_help_panel="In a cluster")
def trainer(store: Folder = None) -> None:
    """Take jobs from the scheduler in PRICEFIT_SCHEDULER: one at a time for each GPU, unless PRICEFIT_TRAINERS says."""
    from pricefit.cli.trainer import run_trainers

    with plain_errors():
        run_trainers(read_settings(store=store))


@app.command(rich_help_panel="In a cluster")
def move(store: Folder = None) -> None:
    """Move a stopped store's catalogue into the empty PostgreSQL database in PRICEFIT_DATABASE_URL."""
    from pricefit.store.moving import move
    from pricefit.store.store import Store

    with plain_errors():
        counts = move(Store.of(read_settings(store=store)))
    typer.echo(f"Moved {', '.join(f'{name}: {counts[name]:,}' for name in ('datasets', 'jobs', 'versions'))}")


@app.command()
def backup(folder: Annotated[Path, typer.Argument(metavar="FOLDER")], store: Folder = None) -> None:
    """Copy the store to a new folder, even while it is being served. To restore it, serve that copy."""
    from pricefit.cli.backup import back_up_and_verify
    from pricefit.store.store import Store

    with plain_errors():
        back_up_and_verify(Store.of(read_settings(store=store)), folder)
    typer.echo(f"Backed up to {folder}")


@app.command()
def example(rows: Annotated[int, typer.Option(min=1)] = 2_000, seed: int = 0) -> None:
    """Print a table of made-up house sales, as CSV."""
    from pricefit.cli.example import example_csv

    sys.stdout.write(example_csv(rows, seed))


for command in (
    training.train,
    pricing.predict,
    valuation.comparables,
    valuation.report,
    valuation.index,
    valuation.evaluate,
    valuation.set_aside,
    transfer.export,
    catalogue.datasets,
    catalogue.reread,
    catalogue.models,
    catalogue.promote,
    catalogue.jobs,
    catalogue.cancel,
):
    app.command(rich_help_panel="With a running service")(command)
app.command("import", rich_help_panel="With a running service")(transfer.import_version)
app.add_typer(deleting.app, name="delete", rich_help_panel="With a running service")
