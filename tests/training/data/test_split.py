import numpy as np
import pytest
from pytest import approx
from tests.sales import homes, numbers


@pytest.mark.parametrize(
    ("count", "options", "measured"),
    [(5, {}, None), (300, {}, 300), (5_000, {}, 1_000), (300, {"validation": 0.1}, 30), (300, {"validation": 0}, None)],
)
def test_which_rows_are_measured(local, count, options, measured):
    job = local.train(numbers(count)[0], kind="linear", **options)
    metrics = local.version(job)["metrics"]
    assert (metrics and metrics["rows"]) == measured
    assert job["validation_loss"] == (metrics and approx(metrics["rmse"] ** 2))


def test_metrics_come_from_rows_that_were_not_fitted(local):
    """Thirty columns of noise fit forty rows well, and predict nothing."""
    table, _ = numbers(count=40, weights=[0] * 30)
    job = local.train(table, kind="linear")
    assert job["loss"] < table["price"].var() * 0.6
    assert local.version(job)["metrics"]["r2"] < 0


@pytest.mark.parametrize("kind", ["linear", "auto"])
def test_repeated_rows_do_not_flatter_the_metrics(local, kind):
    table, _ = numbers(count=60, weights=[0] * 30)
    repeated = {name: np.tile(cells, 30) for name, cells in table.items()} | {"id": range(1_800)}
    assert local.version(local.train(repeated, kind=kind))["metrics"]["r2"] < 0.1


def test_split_by_holds_out_the_latest_rows(local):
    table, days = homes(count=200), np.random.default_rng(0).permutation(200)
    table |= {"sold": (np.datetime64("2026-01-01") + days).astype(str), "price": table["price"] + 7_000 * (days >= 150)}
    job = local.train(table, kind="linear", split_by="Sold", validation=0.25, exclude=["sold"])
    metrics = local.version(job)["metrics"]
    assert (metrics["rows"], metrics["mae"]) == (50, approx(7_000))
