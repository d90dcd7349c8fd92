"""What `auto` takes from texts, dates, long tails and very wide tables."""

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.linear_model import Ridge as ReferenceRidge
from tests.harness import codes
from tests.sales import rows_of

from pricefit.model.features.text import Text, terms_of
from pricefit.model.ridge import LevelBasis, Ridge
from pricefit.training.auto.networks.blend import USUAL_SHARE, best_share

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(0)
A, B, NOISE = RANDOM.integers(1, 40, 800), RANDOM.integers(0, 60, 800), RANDOM.lognormal(0, 0.03, 800)


@pytest.mark.parametrize(
    ("pattern", "price"),
    [
        ("{}0.0HP {}L V6 Engine", lambda a, b: 1_000 * a),
        ("{}h {}m", lambda a, b: 60 * a + b),
        ("Cask {1}, {0} year old", lambda a, b: 20 + a),
    ],
    ids=["power", "duration", "age"],
)
def test_the_numbers_inside_a_text_count(local, pattern, price):
    kept = A != 17
    table = {"text": list(map(pattern.format, A[kept], B[kept], strict=True)), "price": (price(A, B) * NOISE)[kept]}
    assert local.price(local.train(table, validation=0.2), {"text": pattern.format(17, 31)}) == approx(
        price(17, 31), rel=0.06
    )


def test_dates_give_the_season_and_the_weekday(local):
    days = np.datetime64("2021-01-01") + np.arange(1_460)
    is_weekend, is_summer = ~np.is_busday(days), np.isin(days.astype("M8[M]").astype(int) % 12, [5, 6, 7])
    price = 100 * 1.3**is_weekend * 1.5**is_summer * np.resize(NOISE, len(days))
    job = local.train({"night": days.astype(str), "price": price}, validation=0.2)
    monday, saturday, july = (local.price(job, {"night": day}) for day in ("2025-02-03", "2025-02-08", "2025-07-14"))
    assert (monday, saturday, july) == approx((100, 130, 150), rel=0.06)


def test_every_level_counts_however_many_there_are(local):
    random = np.random.default_rng(0)
    effects, street = random.normal(0, 0.3, 2_000), random.permutation(np.arange(10_000) % 2_000)
    names = np.array(["".join(random.choice(list("abcdefgh"), 9)) for _ in effects])
    job = local.train(
        {"street": names[street], "price": 1e5 * np.exp(effects[street] + random.normal(0, 0.05, 10_000))}
    )
    prices = [each["value"] for each in local.predict(job, rows_of({"street": names}))]
    assert np.std(np.log(prices) - effects) < 0.08


def test_a_pair_of_words_counts_where_neither_word_does(local):
    first, second = RANDOM.choice(["not", "very"], 800), RANDOM.choice(["good", "bad"], 800)
    texts = [
        f"wine lot{RANDOM.choice(list('abcdefghijklmnopqrst'))} is {a} {b}" for a, b in zip(first, second, strict=True)
    ]
    job = local.train(
        {"review": texts, "price": np.where((first == "not") == (second == "bad"), 20, 10) * NOISE}, validation=0.2
    )
    prices = [
        local.price(job, {"review": f"another wine is {words}"}) for words in ("not bad", "not good", "very good")
    ]
    assert prices == approx([20, 10, 20], rel=0.15)


def test_a_new_address_is_priced_like_the_many_and_not_like_the_few_towers(local):
    random = np.random.default_rng(0)
    address = np.append(np.arange(1_000), np.arange(1_000, 1_020).repeat(4))
    sqft, streets = random.integers(800, 3_500, len(address)), np.array(["Oak Road", "Elm Street", "Mill Lane"])
    price = sqft * np.where(address < 1_000, 200, 3_000) * random.lognormal(0, 0.2, len(address))
    names = [f"{number * 7 % 1_021} {streets[number % 3]}" for number in address]
    job = local.train({"address": names, "sqft": sqft, "price": price}, validation=0.2)
    [found] = local.predict(job, [{"address": "5000 Oak Road", "sqft": 2_000}])
    assert (found["value"], codes(found)) == (approx(400_000, rel=0.15), [])
    assert local.version(job)["metrics"]["median_ratio"] == approx(1, abs=0.07)


def test_a_curve_follows_the_few_largest_sales(local):
    quantity = np.append(1 + np.arange(800) % 80, [250, 600, 1_500])
    job = local.train({"quantity": quantity, "price": 7 * quantity * np.append(NOISE, [1, 1, 1])}, validation=0)
    assert [local.price(job, {"quantity": each}) for each in (250, 900, 1_500)] == approx(
        [1_750, 6_300, 10_500], rel=0.1
    )


def test_a_very_wide_table_finds_its_few_columns_and_measures_them_honestly(local):
    x = np.random.default_rng(5).normal(size=(600, 60))
    table = {f"x{j}": column for j, column in enumerate(x)}
    job = local.train(table | {"price": 100 + 10 * x[432] + NOISE[:60]}, validation=0.2)
    assert next(iter(local.version(job)["importance"])) == "x432"
    assert local.version(local.train(table | {"price": 100 * NOISE[:60]}))["metrics"]["r2"] < 0.1


def test_like_warnings_are_gathered_into_one(local):
    job = local.train(
        {f"x{j}": [j] * 40 for j in range(30)} | {"a": A[:40], "price": A[:40] + NOISE[:40]},
        kind="linear",
        validation=0,
    )
    [note] = [each for each in job["warnings"] if each["code"] == "constant_column"]
    assert "29 more columns" in note["message"]


@pytest.mark.parametrize(
    "price", [lambda a, b: a * b, lambda a, b: a + b], ids=["rate times area", "land plus building"]
)
def test_a_pair_that_gives_the_price_away_is_named_with_the_error_without_it(local, price):
    area, rate = RANDOM.lognormal(7, 0.3, (2, 400)).round()
    job = local.train({"unit value": rate, "area": area, "beds": A[:400], "price": price(area, rate)}, kind="linear")
    [note] = job["warnings"]
    assert (note["code"], note["column"], '"area"' in note["message"]) == ("possible_leak", "unit value", True)
    without = local.train({"area": area, "price": price(area, rate)}, kind="linear")
    stated = int(note["message"].split("about ")[1].split("%")[0]) / 100
    assert stated == approx(local.version(without)["metrics"]["mdape"], abs=0.04)


def test_the_sparse_ridge_and_its_folds_are_scikit_learns():
    levels = [f"make{code % 7} model{code}" for code in range(40)]
    basis, y, folds = LevelBasis.of(0, A, Text(levels, terms_of)), np.sin(A) + NOISE, B % 3
    x = basis.x @ sparse.diags_array(basis.penalty.diagonal() ** -0.5)

    def reference(rows):
        return (
            ReferenceRidge(fit_intercept=False, solver="cholesky")
            .fit(x[rows].toarray(), y[rows] - y.mean())
            .predict(x.toarray())
        )

    ridge = Ridge.fit([basis], y, folds)
    assert basis.effect(ridge.weights[0]).of_code[A + 2] == approx(reference(folds >= 0), abs=0.01)
    assert ridge.held_out[folds == 1, 0] == approx(reference(folds != 1)[folds == 1], abs=0.01)


def test_each_model_gets_the_share_that_the_held_out_rows_bear_out():
    """Independent errors of variances 1 and 4 are best mixed four to one."""
    first, second = np.random.default_rng(0).normal(0, [[1], [2]], (2, 20_000))
    assert best_share(first, first - second) == approx(0.2, abs=0.02)
    assert best_share(first[:50] * 1e-6, -second[:50]) == approx(0, abs=1e-3)
    assert best_share(first[:0], second[:0]) == USUAL_SHARE
