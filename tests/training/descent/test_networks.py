import numpy as np
import pytest
from pytest import approx
from tests.sales import homes, rows_of

pytestmark = pytest.mark.slow

A, B = np.random.default_rng(0).uniform(-2, 2, (2, 3_000))


def test_a_network_learns_what_no_line_can_and_stops_by_itself(local):
    job = local.train({"a": A, "b": B, "price": 1e5 * (5 + A * B)}, kind="mlp", hidden_layers=[32, 16, 8])
    metrics = local.version(job)["metrics"]
    assert metrics["r2"] > 0.99
    assert local.price(job, {"a": 1, "b": -1}) == approx(4e5, rel=0.03)
    assert job["best_epoch"] == job["epoch"] - job["options"]["patience"]
    # NumPy's pass over the saved weights gives the loss that TensorFlow's pass gave in training.
    assert metrics["rmse"] ** 2 == approx(job["validation_loss"], rel=1e-3)


def test_a_network_tells_classes_apart(local):
    rings = np.array(["inner", "middle", "outer"])[np.digitize(np.hypot(A, B), [1, 1.8])]
    job = local.train({"a": A, "b": B, "price": rings}, kind="mlp")
    assert local.version(job)["metrics"]["accuracy"] > 0.95
    assert [local.price(job, {"a": a, "b": 0.5}) for a in (0, -1.3, 1.95)] == ["inner", "middle", "outer"]


def test_the_loss_on_a_large_table_is_that_of_its_prices(local):
    table = homes(9_001, noise=20_000)
    job = local.train(table, kind="mlp", hidden_layers=[16], epochs=1, validation=0)
    prices = [each["value"] for each in local.predict(job, rows_of(table))]
    assert job["loss"] == approx(np.mean((table["price"] - prices) ** 2), rel=1e-4)
