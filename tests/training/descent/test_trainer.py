from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LinearRegression
from tests.harness import codes, ok
from tests.sales import HOME, HOME_PRICE, INTERCEPT, TEXTBOOK, homes, named, numbers


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5])
def test_any_sensible_rate_reaches_least_squares_on_raw_prices(local, rate):
    table, x = numbers(weights=(3e5, -2e4, 50), noise=1e5)
    line = LinearRegression().fit(x, table["price"])
    job = local.train(table, kind="linear", learning_rate=rate, epochs=1000)
    assert local.weights(job) == approx(named(line.intercept_, line.coef_), rel=1e-6)
    assert (job["loss"], job["warnings"]) == (approx(np.mean((line.predict(x) - table["price"]) ** 2)), [])


@pytest.mark.parametrize("batch_size", [None, 3, 1])
def test_unscaled_descent_gives_the_textbooks_iterates(local, batch_size):
    """In exact fractions. Seven rows in batches of three leave a short last batch."""
    rows, rate = [(1, 3), (2, 4), (4, 9), (5, 8), (7, 15), (8, 14), (9, 20)], Fraction(1, 200)
    w, b, expected = Fraction(1, 2), Fraction(-1), []
    for _ in range(6):
        expected.append((w, b, sum((w * x + b - y) ** 2 for x, y in rows) / len(rows)))
        for start in range(0, len(rows), batch_size or len(rows)):
            errors = [(x, w * x + b - y) for x, y in rows[start : start + (batch_size or len(rows))]]
            w -= rate * 2 * sum(x * error for x, error in errors) / len(errors)
            b -= rate * 2 * sum(error for _, error in errors) / len(errors)
    options = {"learning_rate": 0.005, "epochs": 5, "batch_size": batch_size, "shuffle": False, **TEXTBOOK}
    table = dict(zip(["x", "price"], zip(*rows, strict=True), strict=True))
    history = local.history(local.train(table, initial_weights={"X": 0.5, INTERCEPT: -1}, **options))
    found = [(point["weights"]["x"], point["weights"][INTERCEPT], point["loss"]) for point in history]
    assert np.array(found) == approx(np.array(expected, float), rel=1e-11)


def test_standard_scaling_is_descent_on_z_scores(local):
    table, x = numbers()
    z, y, w = (x - x.mean(axis=0)) / x.std(axis=0), table["price"] - table["price"].mean(), np.zeros(3)
    for _ in range(7):
        w -= 0.1 * 2 * z.T @ (z @ w - y) / len(y)
    job = local.train(table, kind="linear", scaling="standard", learning_rate=0.1, epochs=7)
    w /= x.std(axis=0)
    assert local.weights(job) == approx(named(table["price"].mean() - x.mean(axis=0) @ w, w), rel=1e-9)


@pytest.mark.parametrize("scaling", ["auto", "standard", "none"])
def test_initial_weights_are_in_original_units(local, scaling):
    start = named(4, [1, -1, 0.25])
    job = local.train(numbers()[0], kind="linear", scaling=scaling, initial_weights=start, epochs=1)
    assert local.history(job)[0]["weights"] == approx(start)


@pytest.mark.parametrize(
    "options",
    [
        {"scaling": "none", "learning_rate": 0.01, "epochs": 500},
        {"scaling": "none", "learning_rate": 0.01, "epochs": 3, "batch_size": 1},
        {"learning_rate": 1.05, "epochs": 20},
        {"learning_rate": 1e300},
        {"learning_rate": 30, "epochs": 30, "optimizer": "sgd", "kind": "mlp"},
    ],
    ids=str,
)
@pytest.mark.slow
def test_divergence_publishes_nothing_and_suggests_a_rate_that_works(service, dataset, options):
    job = service.run(dataset, **{"kind": "linear"} | options)
    assert (job["status"], job["code"], job["version"]) == ("failed", "diverged", None)
    assert service.history(job)[-1]["epoch"] == job["epoch"] > 0
    assert service.ask(job, [HOME]).status_code == 404
    retry = service.train(dataset, **{"kind": "linear"} | options | {"learning_rate": job["suggested_learning_rate"]})
    assert retry["loss"] < service.history(retry)[0]["loss"]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"learning_rate": 0.001, "epochs": 10}, "too low. Train again with learning_rate"),
        ({"learning_rate": 0.999, "epochs": 10}, "too high. Train again with learning_rate"),
        ({"learning_rate": 0.2, "epochs": 2}, "epochs 8"),
        ({"scaling": "none", "epochs": 1_000}, "scaling"),
    ],
    ids=str,
)
def test_stopping_short_says_what_to_change(local, options, advice):
    [warning] = local.train(homes(), kind="linear", **options)["warnings"]
    assert warning["code"] == "not_converged"
    assert advice in warning["message"]


@pytest.mark.slow
def test_the_seed_alone_decides_the_model(local):
    dataset, options = local.upload(homes(noise=9_000)), {"kind": "linear", "batch_size": 16, "epochs": 3}
    first, again, other = (local.weights(local.train(dataset, seed=seed, **options)) for seed in (1, 1, 2))
    assert first == again != other


def test_restarts_keep_the_best_start(local):
    options = {"kind": "linear", "initial_weights": "random", "learning_rate": 0.01, "epochs": 2, "seed": 1}
    one, many = (local.train(homes(), restarts=count, **options) for count in (1, 12))
    assert many["loss"] < one["loss"]
    assert local.history(many)[-1]["weights"] == approx(local.weights(many))


def test_patience_keeps_the_best_epoch(local):
    table, _ = numbers(count=40, weights=[0.1] * 14, noise=30)
    options = {"kind": "linear", "learning_rate": 0.01, "scaling": "standard", "validation": 0.4, "report_every": 1}
    job = local.train(table, epochs=100_000, patience=7, initial_weights="zeros", **options)
    history = local.history(job)
    best = min(history, key=lambda point: point["validation_loss"])
    assert 0 < job["best_epoch"] == best["epoch"] == job["epoch"] - 7 == history[-1]["epoch"] - 7
    assert local.weights(job) == approx(best["weights"])
    assert local.version(job)["metrics"]["rmse"] ** 2 == approx(best["validation_loss"])


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "linear", "optimizer": "adam", "batch_size": 32},
        {"kind": "linear", "optimizer": "momentum"},
        {"kind": "mlp"},
    ],
    ids=str,
)
@pytest.mark.slow
def test_continuing_equals_never_stopping(service, options):
    table = homes(noise=9_000)
    first = service.train(table, epochs=3, **options)
    rest = service.train(table, epochs=4, model=first["model"], continue_from=1)
    unbroken = service.train(table, epochs=7, **options)
    assert service.price(rest, HOME, version=2) == service.price(unbroken, HOME)
    assert rest["validation_loss"] == unbroken["validation_loss"]


def test_continuing_needs_the_same_table_and_options(service, dataset, model):
    first = service.train(dataset, kind="linear", epochs=2, learning_rate=0.1)
    again = {"model": first["model"], "continue_from": 1}
    assert "learning_rate" in ok(service.request(dataset, learning_rate=0.2, **again), 422)["error"]
    assert "another table" in ok(service.request(homes(seed=1), **again), 422)["error"]
    assert "directly" in ok(service.request(dataset, model=model["model"], continue_from=1), 422)["error"]
    assert service.price(service.train(dataset, **again), HOME) == approx(HOME_PRICE)


@pytest.mark.slow
def test_a_rare_level_throws_no_batch(local):
    table = homes(count=2_000, noise=9_000)
    table["town"] = ["Solo", *table["town"][1:]]
    job = local.train(table, kind="linear", learning_rate=0.01, batch_size=32, epochs=40)
    assert (local.price(job, HOME), codes(job)) == (approx(HOME_PRICE, rel=0.01), [])


@pytest.mark.parametrize("options", [{"kind": "linear"}, {"kind": "linear", "batch_size": 16}, {}], ids=str)
def test_a_loss_is_the_same_to_the_last_bit_however_many_epochs_a_call_takes(local, options):
    together, apart = (local.model(homes(noise=9_000), validation=0, **options) for _ in range(2))
    assert together.advance(1, rounds=37)[0].tolist() == [apart.advance(1)[0][0].tolist() for _ in range(37)]
