"""A category of many levels is held as one index a row, and not one-hot encoded."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from tests.training.harness import Recorder

from pricefit.training.descent.tensors import stays_sparse
from pricefit.training.descent.trainer import Trainer

pytestmark = pytest.mark.slow


def streets(count=3_000, levels=80):
    random = np.random.default_rng(0)
    street, day = random.integers(0, levels, count), random.normal(1e6, 300, count)
    odds = random.normal(0, 0.5, levels)[street] + (day - 1e6) / 400 + random.logistic(size=count)
    age = [None if gap else years for gap, years in zip(random.random(count) < 0.1, random.random(count), strict=True)]
    return {"day": day, "street": [f"street {code:02}" for code in street], "age": age, "price": odds}


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "linear", "batch_size": 64},
        {"kind": "linear", "batch_size": 64, "optimizer": "adam", "l1": 0.01, "intercept": False, "replicas": 2},
        {"kind": "logistic"},
        {"kind": "logistic", "l2": 0.01, "classes": 3},
        {"kind": "mlp", "hidden_layers": [8]},
    ],
    ids=str,
)
def test_looking_weights_up_takes_the_steps_of_multiplying_by_every_column(local, monkeypatch, options):

    table, options = streets(), options.copy()
    if options["kind"] == "logistic":
        table["price"] = np.digitize(table["price"], [0, 1][: options.pop("classes", 2) - 1])

    def fitted(sparse):
        monkeypatch.setattr("pricefit.training.descent.tensors.FEWEST_SPARSE_COLUMNS", 0 if sparse else 10**6)
        problems, progress = local.problems(table, epochs=3, **options), Recorder()
        assert stays_sparse(problems.final.encoded.encoder) == sparse
        weights = Trainer(problems, progress).fit().model.layers[0].weights
        losses = [loss for point in progress.points for loss in (point.loss, point.validation_loss)]
        return [progress.fields["options"].learning_rate, *losses, *weights.ravel()]

    tolerance = 1e-3 if options["kind"] == "mlp" else 1e-8
    assert fitted(sparse=True) == approx(fitted(sparse=False), rel=tolerance, abs=tolerance / 10)


def test_a_classifiers_weights_and_errors_are_those_of_statsmodels(local):
    table = streets()
    table = {"day": table["day"] - 1e6, "street": table["street"], "price": (table["price"] > 0).astype(int)}
    found = local.version(local.train(table, kind="logistic"))["coefficients"]
    found = [each for each in found if each.get("std_error")]
    levels = [np.array(table["street"]) == each["name"].removeprefix("street=") for each in found[2:]]
    expected = sm.Logit(table["price"], sm.add_constant(np.column_stack([table["day"], *levels]))).fit(disp=0)
    assert len(found) == 81
    assert [each["value"] for each in found] == approx(expected.params, abs=1e-5)
    assert [each["std_error"] for each in found] == approx(expected.bse, rel=1e-4)
