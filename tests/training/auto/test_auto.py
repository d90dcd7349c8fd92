"""The default kind, on made-up markets whose true prices are known."""

import numpy as np
import pytest
from pytest import approx
from tests.harness import codes
from tests.sales import HOME, HOME_PRICE, NOISE, homes, market, numbers, rows_of
from tests.training.harness import Recorder

from pricefit.training.solvers import solve

pytestmark = pytest.mark.slow


def log_error(local, job, table, true):
    return np.sqrt(np.mean(np.log([each["value"] for each in local.predict(job, rows_of(table))] / true) ** 2))


@pytest.fixture(scope="module")
def learned(local):
    return local.train(market(2_000)[0])


def test_it_finds_curves_interactions_and_a_place_and_says_so(local, learned):
    version = local.version(learned)
    assert log_error(local, learned, *market(500, seed=1)) < NOISE / 2
    assert (version["chosen"]["log_target"], version["chosen"]["location"]) == (True, ["north", "east"])
    assert "age" in version["chosen"]["curves"]
    assert "pool" in version["chosen"]["interactions"]
    assert (learned["loss_name"], learned["validation_loss"]) == ("mse_log", approx(NOISE**2, rel=0.4))
    assert (next(iter(version["importance"])), sum(version["importance"].values())) == ("size", approx(1, abs=0.01))


def test_the_default_job_descends_and_reports_each_stage(local):
    progress, stages = Recorder(), []
    progress.note = lambda **fields: (stages.append(fields.get("stage")), Recorder.note(progress, **fields))
    losses = [point["loss"] for point in local.train(market(400)[0], validation=0.2, progress=progress)["history"]]
    assert [stage for stage in stages if stage] == ["reading", "features", "networks", "descent", "saving"]
    assert len(losses) > 10
    assert losses[0] > losses[1] > losses[2] > losses[-1]


def test_the_metrics_are_those_of_the_blend_that_is_served(local, learned):
    table, _ = market(2_000, seed=1)
    assert local.version(learned)["chosen"]["networks"] > 0
    assert log_error(local, learned, table, table["price"]) ** 2 == approx(learned["validation_loss"], rel=0.2)


def test_beyond_the_data_it_follows_the_trend_tamely_and_stays_positive(local, learned):
    home = local.version(learned)["example"]
    prices = [local.price(learned, home | {"size": size}) for size in (-1e300, 0, 150, 500, 2_000, 1e300)]
    assert 0 < prices[0] <= prices[1] < prices[2] < prices[3] < prices[4] < prices[5] < 50 * prices[2]


@pytest.mark.parametrize(
    "how",
    [{"learning_rate": 0.1, "epochs": 80}, {"learning_rate": 0.4, "epochs": 15, "initial_weights": "zeros"}],
    ids=str,
)
@pytest.mark.parametrize("count", [100, 600], ids=["narrow", "wide"])
def test_it_obeys_a_rate_and_epochs_and_reaches_the_same_model(local, how, count):
    dataset = local.upload(market(count)[0])
    solved, descended = local.train(dataset), local.train(dataset, **how)
    home = local.version(solved)["example"]
    assert (descended["epoch"], descended["options"]["learning_rate"]) == (how["epochs"], how["learning_rate"])
    assert local.price(descended, home) == approx(local.price(solved, home), rel=1e-6)
    assert descended["validation_loss"] == approx(solved["validation_loss"], rel=1e-5)


@pytest.mark.parametrize("how", [{"batch_size": 32, "epochs": 200}, {"l1": 0.001}, {"scaling": "standard"}], ids=str)
def test_other_options_keep_the_curves_alone(local, how):
    job = local.train(market(400)[0], validation=0.2, **how)
    assert local.version(job)["chosen"]["interactions"] == []
    assert log_error(local, job, *market(300, seed=1)) < 0.15


def test_an_exact_line_stays_exact_even_beside_absurd_prices(local):
    table = homes()
    table["price"][:3] *= [0, 1e-5, 1_000]
    job = local.train(table)
    assert local.price(job, HOME | {"sqft": 9_000}) == approx(HOME_PRICE + 120 * 7_600)
    assert local.price(job, HOME | {"sqft": -9_000}) > 0
    assert (codes(job), local.version(job)["rows"]) == (["outliers"], 297)


def test_absurd_prices_and_free_transfers_do_not_wreck_it(local):
    table, _ = market(1_600)
    table["price"][:8], table["price"][8:16], table["price"][16:200] = 1, table["price"][8:16] * 1_000, 0
    job = local.train(table)
    assert log_error(local, job, *market(500, seed=1)) < NOISE * 0.6
    assert ": 200," in job["warnings"][0]["message"]


@pytest.mark.parametrize("case", ["negative", "in a level of its own", "rounded", "tiny"])
def test_absurd_prices_are_found_in_small_and_coarse_tables(local, case):
    table = homes(count=16 if case == "tiny" else 60, noise=15_000)
    if case == "rounded":
        table["price"] = (table["price"] / 25_000).round() * 25_000
    table["price"][0] *= 1_000
    table["price"][1] *= {"negative": -1, "rounded": 0}.get(case, 1)
    table["town"][0] = "Dale" if "own" in case else table["town"][0]
    job = local.train(table)
    assert (local.price(job, HOME), codes(job)) == (approx(HOME_PRICE, rel=0.15), ["outliers"])


def test_a_few_sales_that_are_really_dear_are_kept(local):
    random = np.random.default_rng(0)
    year = random.integers(0, 20, 600)
    make = np.where(np.arange(600) < 6, "Exotic", random.choice(["Plain", "Humble"], 600))
    price = 5_000 * 1.05**year * np.where(make == "Exotic", 60, 1) * random.lognormal(0, 0.1, 600)
    job = local.train({"year": year, "make": make, "price": price})
    assert (local.price(job, {"year": 0, "make": "Exotic"}), codes(job)) == (approx(300_000, rel=0.15), [])


@pytest.mark.parametrize("count", [2, 3, 5, 12, 35])
def test_a_tiny_table_trains(local, count):
    table, _ = market(count)
    price = local.price(local.train(table), rows_of(table)[0])
    assert table["price"].min() * 0.8 < price < table["price"].max() * 1.2


def test_more_columns_than_rows_give_a_sensible_model(local):
    def wide(count, seed):
        x = np.random.default_rng(seed).normal(size=(count, 90))
        return {f"x{j}": column for j, column in enumerate(x.T)} | {"price": 100 + 10 * x[:, 0] + x[:, 1:].mean(axis=1)}

    job, unseen = local.train(wide(50, 0)), wide(200, 1)
    assert log_error(local, job, unseen, unseen["price"]) < 0.04  # a constant's is 0.1


def test_negative_prices_are_fitted_as_they_are(local):
    table, x = numbers(count=600, noise=0.1)
    job = local.train(table | {"price": table["price"] - 20 + np.abs(x[:, 0])})
    assert (job["loss_name"], codes(job)) == ("mse", [])
    assert local.price(job, {"x0": -1, "x1": 1, "x2": 0}) == approx(-10 - 3 - 2 + 1, abs=0.2)


def test_zero_is_a_real_count(local):
    x = np.random.default_rng(0).uniform(0, 3, 800)
    job = local.train({"x": x, "price": np.random.default_rng(1).poisson(x)})
    assert (local.price(job, {"x": 0.5}), codes(job)) == (approx(0.5, abs=0.15), [])


def test_many_sales_at_list_prices_give_those_prices(local):
    job = local.train({"size": [1, 2, 3] * 1_000, "price": [20, 50, 40] * 1_000})
    assert [local.price(job, {"size": size}) for size in (1, 2, 3)] == approx([20, 50, 40], rel=0.01)


def test_words_price_a_name_that_was_never_seen(local):
    random, makes, trims = np.random.default_rng(0), {"Alda": 1, "Borg": 2, "Cerro": 4}, {"base": 1, "sport": 1.5}
    cars = [(random.choice(list(makes)), random.choice(list(trims))) for _ in range(500)]
    names = [f"{make} car {trim} no {i}" for i, (make, trim) in enumerate(cars)]
    price = [1e4 * makes[make] * trims[trim] * random.lognormal(0, NOISE) for make, trim in cars]
    job = local.train({"name": names, "price": price})
    [prediction] = local.predict(job, [{"name": "CERRO car, sport, new"}])
    assert (prediction["value"], codes(prediction)) == (approx(6e4, rel=0.05), [])
    assert codes(local.predict(job, [{"name": "qwerty"}])[0]) == ["unseen_category"]


def test_prices_that_were_cut_off_stay_so(local):
    table, _ = market(500)
    job = local.train(table | {"price": table["price"].clip(max=350_000)})
    assert codes(job) == ["capped_prices"]
    assert local.price(job, local.version(job)["example"] | {"size": 600}) == 350_000


@pytest.mark.parametrize(
    "leak",
    [
        lambda price, _: 5_000 + 0.01 * price,
        lambda price, _: 0.05 * (price - 100_000).clip(0),
        lambda price, random: price + random.uniform(0, 20_000, len(price)),
    ],
    ids=["fee", "banded tax", "total"],
)
def test_a_column_that_gives_the_price_away_is_named(local, learned, leak):
    table, _ = market(200)
    job = local.train(table | {"leak": leak(table["price"], np.random.default_rng(0)).round()}, validation=0)
    assert [(note["code"], note["column"]) for note in job["warnings"]] == [("possible_leak", "leak")]
    assert learned["warnings"] == []


def test_the_served_model_knows_the_latest_sales_even_if_they_were_held_out(local):
    days = np.arange(1_000)
    price = 1e5 * np.exp(np.maximum(days - 850, 0) / 500 + np.random.default_rng(0).normal(0, 0.01, 1_000))
    job = local.train({"sold": (np.datetime64("2024-01-01") + days).astype(str), "price": price}, split_by="sold")
    assert local.price(job, {"sold": None}) == approx(1e5 * np.exp(149 / 500), rel=0.03)
    assert local.version(job)["metrics"]["mdape"] > 0.05


def test_nothing_is_learned_from_the_held_out_rows(local):
    """Changing their prices and cells changes nothing in the weights that they measure."""
    table, _ = market(400)
    table["day"] = np.arange(400)
    changed = table | {name: np.append(table[name][:300], table[name][:299:-1]) for name in ("size", "price")}
    first, second = (
        solve(local.problems(each, split_by="day", validation=0.25, exclude=["day"]).folds[0])
        for each in (table, changed)
    )
    assert first.layer.weights == approx(second.layer.weights, abs=1e-9)


def test_every_level_of_many_small_categories_has_a_weight(local):
    random = np.random.default_rng(0)
    codes, effects = random.integers(0, 4, (250, 4_000)), random.normal(0, 0.02, (250, 4))
    logs = np.take_along_axis(effects, codes, axis=1).sum(axis=0) + random.normal(0, NOISE, 4_000)
    table = {f"c{j}": np.array(list("abcd"))[column] for j, column in enumerate(codes)}
    assert local.train(table | {"price": 1e5 * np.exp(logs)})["validation_loss"] < 2 * NOISE**2
