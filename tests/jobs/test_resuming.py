"""An interrupted fit, in this process. `tests/crash` interrupts one in a real trainer."""

import numpy as np
import pytest
from tests.harness import to_csv
from tests.sales import homes
from tests.training.conftest import Recorder

from pricefit.jobs.plan import plan
from pricefit.schemas.datasets import ReadOptions
from pricefit.schemas.jobs import JobOptions
from pricefit.settings import Settings
from pricefit.tables.read import read_table


class Journal(Recorder):
    """Keeps every bookmark that it is offered, with the history up to it."""

    def __init__(self, bookmark=None, points=()):
        super().__init__()
        self.bookmark, self.points, self.offers = bookmark, [*points], []

    def offer(self, bookmark):
        self.offers.append((bookmark(), [*self.points]))

    def saved(self):
        return self.bookmark

    def start_over(self):
        self.bookmark, self.points = None, []


@pytest.fixture
def fit(tmp_path_factory, tensorflow, monkeypatch):
    from pricefit.training.fit import fit_by_descent
    from pricefit.training.posing import pose

    monkeypatch.setattr("pricefit.training.descent.SLICE_SECONDS", 0)  # a bookmark after every epoch

    def fit(journal, seed=0, **options):
        source = tmp_path_factory.mktemp("upload") / "table.csv"
        source.write_text(to_csv(homes(noise=30_000, seed=seed)))
        table = read_table(source, tmp_path_factory.mktemp("table"), ReadOptions(), Settings())
        planned = plan(JobOptions(dataset="", target="price", **{"kind": "linear"} | options), table, Settings())
        result = fit_by_descent(pose(table, planned, journal), None)
        weights = np.concatenate([array.ravel() for layer in result.layers for array in layer])
        return weights.tolist(), result.warnings, journal.points, journal.fields["epochs"]

    return fit


@pytest.mark.parametrize(
    "options",
    [
        {"epochs": 30, "optimizer": "adam", "batch_size": 16, "report_every": 4},
        {"learning_rate": 0.1},
        {"epochs": 10, "restarts": 3, "validation": 0},
        {"kind": "mlp", "hidden_layers": [8], "epochs": 200, "patience": 4, "learning_rate": 0.05},
    ],
    ids=["shuffled batches", "until converged", "restarts", "patience"],
)
def test_a_resumed_fit_equals_an_unbroken_one(fit, options):
    unbroken = fit(whole := Journal(), **options)
    for done in np.linspace(1, len(whole.offers), 4, dtype=int):
        assert fit(rest := Journal(*whole.offers[done - 1]), **options) == unbroken
        assert len(rest.offers) == len(whole.offers) - done


def test_a_bookmark_that_is_damaged_or_does_not_fit_is_not_used(fit):
    unbroken = fit(whole := Journal(), epochs=10)
    fit(other := Journal(), seed=1, epochs=10)
    bookmark, points = whole.offers[4]
    for wrong in (bookmark[:-50], other.offers[4][0]):
        assert fit(Journal(wrong, points), epochs=10) == unbroken
