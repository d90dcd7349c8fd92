"""Progress bars. They go to stderr, and only if it is a terminal."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rich.progress import BarColumn, DownloadColumn, Progress, ProgressColumn, TextColumn, TimeElapsedColumn

from pricefit.cli.display import stderr
from pricefit.schemas.jobs import Job


@contextmanager
def uploading(path: Path) -> Iterator[BinaryIO]:
    """The file, whose reading moves the bar."""
    with _bar(DownloadColumn()) as bar, bar.open(path, "rb", description="Uploading") as file:
        yield file


def training(states: Iterable[Job]) -> Job:
    """Shows each state, and returns the last."""
    with _bar(TextColumn("{task.fields[losses]}")) as bar:
        task = bar.add_task("Queued", total=None, losses="")
        for job in states:
            stage = "Queued" if job.status == "queued" else "Preparing" if job.loss is None else "Training"
            total = None if job.loss is None else job.epochs
            bar.update(task, description=stage, completed=job.epoch, total=total, losses=_losses(job))
    return job


def _bar(detail: ProgressColumn) -> Progress:
    columns = TextColumn("{task.description}"), BarColumn(20), detail, TimeElapsedColumn()
    return Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal)


def _losses(job: Job) -> str:
    if job.loss is None:
        return ""
    validation = "" if job.validation_loss is None else f"  validation {job.validation_loss:.4g}"
    return f"epoch {job.epoch:,}  loss {job.loss:.4g}{validation}"
