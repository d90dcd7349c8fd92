"""One sale that is listed on several rows."""

import numpy as np
import pytest
from pytest import approx
from tests.sales import dated_homes

TYPICAL_ERROR = 0.27
"""The median of |exp(noise) − 1|, for a noise of 0.4."""


def deeds(count=150):
    """Each sale is listed for each of its four plots, with the whole price."""
    random = np.random.default_rng(0)
    sqft, sold = random.integers(800, 3_500, count), np.datetime64("2024-01-01") + random.integers(0, 360, count)
    price = (200 * sqft * random.lognormal(0, 0.4, count)).round()
    sales = {
        "deed": np.char.add("D", np.arange(count).astype(str)),
        "sold": sold.astype(str),
        "sqft": sqft,
        "price": price,
    }
    return {name: cells.repeat(4) for name, cells in sales.items()} | {"lot": random.integers(100, 900, 4 * count)}


@pytest.mark.parametrize(
    ("dropped", "options"),
    [("", {}), ("deed", {}), ("sold", {}), ("sold", {"exclude": ["deed"]}), ("", {"group_by": "Deed"})],
    ids=str,
)
def test_the_metrics_are_those_of_new_sales(local, dropped, options):
    job = local.train({name: cells for name, cells in deeds().items() if name != dropped}, validation=0.4, **options)
    assert local.version(job)["metrics"]["mdape"] == approx(TYPICAL_ERROR, rel=0.3)


def test_group_by_keeps_each_value_on_one_side(local):
    table = dated_homes() | {"agent": np.arange(400) % 20}
    encoded = local.problems(table, kind="linear", group_by="agent", exclude=["agent"]).final.encoded
    assert [len(set(encoded.split.parts[table["agent"] == agent])) for agent in range(20)] == [1] * 20


def test_many_sales_at_one_list_price_on_one_day_are_not_one_sale(local):
    table = {"sold": ["2024-01-01", "2024-01-02"] * 100, "seat": range(200), "price": [50, 80] * 100}
    assert local.problems(table, kind="linear").final.encoded.split.sizes.tolist() == [40] * 5
