"""For tests that need TensorFlow in their own process."""

import pytest
from tests.harness import to_csv

from pricefit.jobs.plan import plan
from pricefit.schemas.datasets import ReadOptions
from pricefit.schemas.jobs import JobOptions
from pricefit.settings import Settings
from pricefit.tables.read import read_table


class Recorder:
    def __init__(self):
        self.fields, self.points = {}, []

    def offer(self, bookmark):
        pass

    def saved(self):
        return None

    def heartbeat(self):
        pass

    def note(self, **fields):
        self.fields |= fields

    def record(self, points):
        self.points += points


@pytest.fixture
def task_of(tmp_path_factory, tensorflow):
    from pricefit.training.posing import pose

    def task_of(columns, **options):
        source = tmp_path_factory.mktemp("upload") / "table.csv"
        source.write_text(to_csv(columns))
        table = read_table(source, tmp_path_factory.mktemp("table"), ReadOptions(), Settings())
        return pose(table, plan(JobOptions(dataset="", target="price", **options), table, Settings()), Recorder())

    return task_of


@pytest.fixture
def run_of(task_of):
    from pricefit.training.run import Run
    from pricefit.training.starts import first_weights

    def run_of(columns, learning_rate=0.01, **options):
        task = task_of(columns, learning_rate=learning_rate, **options)
        run = Run(task.served, [task.served.parts])
        run.start(first_weights(task.served, task.names, 0), learning_rate)
        return run

    return run_of
