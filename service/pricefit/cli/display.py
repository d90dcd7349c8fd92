"""Results, for a person to read. Every text passes through `printable`, and none is read as markup."""

import re
import shlex
from collections.abc import Iterable, Sequence
from datetime import datetime

from rich.cells import cell_len
from rich.console import Console

from pricefit.cli.connection import printable
from pricefit.cli.remedies import worded
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Cell, Dataset
from pricefit.schemas.jobs import Job, RowSetAside
from pricefit.schemas.models import ClassMetrics, Evaluation, Group, IndexPoint, Metrics, Model, PriceMetrics, Version
from pricefit.schemas.predictions import Comparable, Prediction

NOTHING_YET = "None yet. Start with: pricefit train FILE --target COLUMN"

out, stderr = (Console(stderr=stderr, markup=False, emoji=False, highlight=False) for stderr in (False, True))


def dataset(table: Dataset) -> None:
    _say(stderr, f"Read {table.rows:,} rows and {len(table.columns):,} columns from {table.name}.")
    notes(table.notes)


def notes(listed: Iterable[Note], label: str = "Note", style: str = "dim") -> None:
    for note in listed:
        _say(stderr, f"{label}: {worded(note.message, note.remedy)}", style)


def outcome(job: Job, version: Version) -> None:
    _say(
        out, f"Version {version.version} of {job.model} is {'live' if job.promoted else 'saved, but not live'}.", "bold"
    )
    shares = [f"{name} {share:.0%}" for name, share in list(version.importance.items())[:5]]
    epochs = "solved directly" if job.options.optimizer == "direct" else f"{job.epoch:,} epochs"
    rows = [
        ("Predicts", f"{version.target} ({version.kind}, {epochs})"),
        ("Accuracy", _accuracy(version.metrics)),
        ("Measured on", f"{version.metrics.rows:,} rows that it had not seen" if version.metrics else "no rows"),
        ("Matters most", ", ".join(shares)),
    ]
    _table(["", ""], rows)
    notes(job.warnings, "Warning", "yellow")
    _say(out, "Try it:", "dim")
    _say(out, f"  {_example_command(version)}")


def prediction(result: Prediction, interval: float) -> None:
    value = _amount(result.value) if isinstance(result.value, float) else str(result.value)
    _say(out, value + (f" as of {result.as_of}" if result.as_of else ""), "bold")
    if result.low is not None and result.high is not None:
        _say(out, f"{interval * 100:g}% range: {_amount(result.low)} to {_amount(result.high)}")
    if result.probabilities:
        _table(["", ">"], [(label, f"{share:.1%}") for label, share in result.probabilities.items()])
    if result.baseline is not None and result.contributions:
        ranked = sorted(result.contributions.items(), key=lambda pair: -abs(pair[1]))
        shares = [(name, "+" * (share > 0) + _amount(share)) for name, share in ranked]
        _table(["", ">"], [("A typical row", _amount(result.baseline)), *shares])
    notes(result.warnings, "Warning", "yellow")


def comparables(sales: Sequence[Comparable]) -> None:
    """A column for each sale, and a line for each of the table's columns with its adjustment."""

    def cell(sale: Comparable, name: str) -> str:
        move = sale.adjustments.get(name, 0)
        return _argument(sale.row[name]) + (
            f" ({'+' * (move > 0)}{_amount(move)})" if abs(move) > 5e-4 * abs(sale.price) else ""
        )

    rows = [(name, *(cell(sale, name) for sale in sales)) for name in sales[0].row]
    totals = ("Adjusted price", *(_amount(sale.adjusted_price) for sale in sales))
    _table(["", *(f">Sale {number}" for number, _ in enumerate(sales, 1))], [*rows, totals])


def groups(listed: Sequence[Group], heading: str) -> None:
    def row(group: Group) -> Sequence[object]:
        if not isinstance(metrics := group.metrics, PriceMetrics):
            return group.name, metrics.rows if metrics else 0, _accuracy(metrics), *[""] * 6
        shown = {"mdape": ".1%", "median_ratio": ".3f", "cod": ".1f", "prd": ".3f", "prb": ".3f", "coverage": ".0%"}
        figures = (
            "" if (value := getattr(metrics, name)) is None else format(value, spec) for name, spec in shown.items()
        )
        return group.name, f"{metrics.rows:,}", *figures, " ".join(flag.code for flag in group.flags)

    headings = [
        printable(heading),
        ">Rows",
        ">Typical error",
        ">Median ratio",
        ">COD",
        ">PRD",
        ">PRB",
        ">In range",
        "Flags",
    ]
    _table(headings, list(map(row, listed)), empty="No rows were held out.")


def index(points: Sequence[IndexPoint]) -> None:
    _table(["Month", ">Level"], [(point.period, f"{point.value:.3f}") for point in points])


def evaluation(result: Evaluation, by: str) -> None:
    _say(out, f"{result.verdict}: {result.message}", "bold")
    _say(out, f"Accuracy: {_accuracy(result.metrics)}")
    if result.groups:
        groups(result.groups, by)


def set_aside(rows: Sequence[RowSetAside]) -> None:
    names = list(rows[0].values) if rows else []
    lines = [(each.row, each.reason, *map(_argument, each.values.values())) for each in rows]
    _table([">Row", "Reason", *map(printable, names)], lines, empty="The job trained on every row.")


def datasets(listed: Sequence[Dataset]) -> None:
    rows = [(each.id, _moment(each.created_at), each.name, f"{each.rows:,}", len(each.columns)) for each in listed]
    _table(["Dataset", "Uploaded", "Name", ">Rows", ">Columns"], rows)


def models(listed: Sequence[Model]) -> None:
    def row(model: Model) -> Sequence[object]:
        live = next((each for each in model.versions if each.version == model.live), None)
        about = (live.version, live.target, _accuracy(live.metrics)) if live else ("none", "", "")
        return model.name, len(model.versions), *about

    _table(["Model", ">Versions", ">Live", "Predicts", "Accuracy"], list(map(row, listed)))


def versions(model: Model) -> None:
    rows = [
        ("live " * (v.version == model.live) + str(v.version), _moment(v.created_at), v.kind, _accuracy(v.metrics))
        for v in model.versions
    ]
    _table([">Version", "Trained", "Kind", "Accuracy"], rows)


def jobs(listed: Sequence[Job]) -> None:
    rows = [
        (job.id, _moment(job.created_at), job.model, job.status, f"{job.epoch:,}", job.version or "") for job in listed
    ]
    _table(["Job", "Submitted", "Model", "Status", ">Epoch", ">Version"], rows)


def _say(console: Console, text: str, style: str | None = None) -> None:
    console.print(printable(text), style=style, soft_wrap=True)


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]], empty: str = NOTHING_YET) -> None:
    """Prints aligned columns. One whose heading starts with ">" is aligned to the right.

    Rich's own tables take seconds for 10,000 rows.
    """
    if not rows:
        return _say(out, empty)
    lines = [[each.lstrip(">") for each in headings], *([*map(printable, row)] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(text: str, width: int, heading: str) -> str:
        gap = " " * (width - cell_len(text))
        return gap + text if heading.startswith(">") else text + gap

    head, *body = ("  ".join(map(padded, line, widths, headings, strict=True)).rstrip() for line in lines)
    if head:
        _say(out, head, "dim")
    return out.out("\n".join(body))


def _example_command(version: Version) -> str:
    fields = [f"{name}={_argument(cell)}" for name, cell in version.example.items()]
    fields = ["--"] * any(field.startswith("-") for field in fields) + fields
    return shlex.join(["pricefit", "predict", "-m", version.model, "--version", str(version.version), *fields])


def _argument(cell: Cell) -> str:
    """A cell as text for the command line. 47.572 becomes 47.5720, or a table of decimal commas would read 47572."""
    if not isinstance(cell, float):
        return "" if cell is None else str(cell)
    return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell).removesuffix(".0"))


def _accuracy(metrics: Metrics | None) -> str:
    if metrics is None:
        return "not measured"
    if isinstance(metrics, ClassMetrics):
        return f"{metrics.accuracy:.1%} right"
    typical = "" if metrics.mdape is None else f"typically {metrics.mdape:.1%} off, "
    return f"{typical}RMSE {_amount(metrics.rmse)}"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"


def _moment(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"
