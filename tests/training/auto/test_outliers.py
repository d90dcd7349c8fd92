"""What is not a price is not trained on, and what is one is."""

import numpy as np
import pytest
from pytest import approx
from tests.harness import codes, ok, path_of
from tests.sales import DATED_HOME, dated_homes

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "shares",
    [
        {1: 0.3},
        {1: 0.8},
        {0: 0.25, -1: 0.012},
        {0: 0.6},
        {-999: 0.3},
        {1: 0.2, 100: 0.2, 9_999_999: 0.2},
        {999_999: 0.1},
        {10_000: 0.3},
    ],
    ids=str,
)
def test_placeholders_are_left_out_however_many_there_are(local, shares):
    table = dated_homes()
    placeholders = np.repeat([*shares], [round(400 * share) for share in shares.values()])
    table["price"][np.random.default_rng(0).permutation(400)[: len(placeholders)]] = placeholders
    job = local.train(table)
    assert (local.price(job, DATED_HOME), codes(job)) == (approx(300_000, rel=0.06), ["outliers"])
    assert local.version(job)["rows"] == 400 - len(placeholders)


def test_prices_in_thousands_among_the_rest_are_left_out(local):
    table = dated_homes()
    table["price"][::3] /= 1_000
    assert local.price(local.train(table), DATED_HOME) == approx(300_000, rel=0.06)


@pytest.mark.parametrize("factor", [10, 0.1, 1_000])
@pytest.mark.parametrize("row", [0, 3, 6])
def test_one_typo_among_seven_rows_is_left_out(local, row, factor):
    price = np.array([152, 178, 215, 236, 274, 296, 335]) * 1_000.0
    price[row] *= factor
    job = local.train({"sqft": range(1_000, 2_400, 200), "price": price})
    assert (local.price(job, {"sqft": 1_500}), codes(job)) == (approx(225_000, rel=0.06), ["outliers"])


def test_a_cheap_item_at_one_list_price_is_kept(local):
    table = dated_homes()
    table["town"][::4], table["price"][::4] = "Shed", 2_500
    job = local.train(table)
    assert (local.price(job, DATED_HOME | {"town": "Shed"}), codes(job)) == (approx(2_500, rel=0.1), [])


@pytest.mark.parametrize(("kind", "texts"), [("auto", 80), ("auto", 300), ("linear", 80)])
def test_a_price_column_with_text_is_trained_on_its_numbers(service, kind, texts):
    table = dated_homes()
    is_text = np.random.default_rng(0).permutation(400) < texts
    table["price"] = [
        f"ask agent {n % 12}" if is_text[n] else f"${price:,.0f}" for n, price in enumerate(table["price"].round(-4))
    ]
    dataset = service.upload(table)
    job = service.train(dataset, kind=kind)
    assert (service.price(job, DATED_HOME), codes(job)) == (approx(300_000, rel=0.06), ["missing_target"])
    assert f"In {texts} of them it is text" in job["warnings"][0]["message"]
    assert (
        ok(service.http.post(f"{path_of(job)}/evaluate", json={"dataset": dataset["id"]}))["rows_seen"] == 400 - texts
    )


def test_a_few_small_numbers_beside_text_are_classes(local):
    table = dated_homes()
    job = local.train(table | {"price": np.array(["studio", "1", "2", "large"])[table["sqft"] // 900]})
    assert local.version(job)["classes"] == ["1", "2", "large", "studio"]


@pytest.mark.parametrize("options", [{}, {"kind": "linear"}, {"target": "town"}], ids=str)
def test_a_model_no_better_than_a_constant_says_so(local, options):
    table = dated_homes() | {"price": dated_homes(seed=1)["price"]}
    assert codes(local.train(table, **options)) == ["no_skill"]
