"""An interrupted job, in this process. `tests/crash` interrupts one in a real trainer."""

import numpy as np
import pytest
from tests.sales import homes
from tests.training.harness import Recorder

from pricefit.training.descent.trainer import Trainer

pytestmark = pytest.mark.slow


@pytest.fixture
def fit(local, monkeypatch):
    monkeypatch.setattr("pricefit.training.descent.schedule.REPORT_SECONDS", 0)  # a state after every epoch

    def fit(recorder, seed=0, **options):
        recorder.keeps_states = True
        problems = local.problems(homes(noise=30_000, seed=seed), **{"kind": "linear"} | options)
        result = Trainer(problems, recorder).fit()
        weights = np.concatenate([array.ravel() for layer in result.model.layers for array in layer])
        return weights.tolist(), result.warnings, recorder.points, recorder.fields["epochs"]

    return fit


@pytest.mark.parametrize(
    "options",
    [
        {"epochs": 30, "optimizer": "adam", "batch_size": 16, "report_every": 4},
        {"learning_rate": 0.1},
        {"epochs": 10, "restarts": 3, "validation": 0},
        {"kind": "mlp", "hidden_layers": [8], "epochs": 200, "patience": 4, "learning_rate": 0.05},
        {"epochs": 10, "optimizer": "adam", "batch_size": 15, "replicas": 2, "device": "cpu"},
    ],
    ids=["shuffled batches", "until converged", "restarts", "patience", "replicas"],
)
def test_a_resumed_fit_equals_an_unbroken_one(fit, options):
    unbroken = fit(whole := Recorder(), **options)
    for done in np.linspace(1, len(whole.offers), 4, dtype=int):
        assert fit(rest := Recorder(*whole.offers[done - 1]), **options) == unbroken
        assert len(rest.offers) == len(whole.offers) - done


def test_a_state_that_is_damaged_or_does_not_fit_is_not_used(fit):
    unbroken = fit(whole := Recorder(), epochs=10)
    fit(other := Recorder(), seed=1, epochs=10)
    state, points = whole.offers[4]
    for wrong in (state[:-50], other.offers[4][0]):
        assert fit(Recorder(wrong, points), epochs=10) == unbroken
