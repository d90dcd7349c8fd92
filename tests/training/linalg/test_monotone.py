"""`increasing` and `decreasing`."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import lsq_linear
from tests.sales import named, numbers, rows_of


@pytest.mark.parametrize("how", [{}, {"learning_rate": 0.3, "epochs": 100}], ids=["direct", "descent"])
def test_a_line_is_the_optimum_within_its_bounds(local, how):
    table, x = numbers()
    bounds = [-np.inf, 0, 0, -np.inf], [np.inf, np.inf, np.inf, 0]
    intercept, *weights = lsq_linear(np.column_stack([np.ones(200), x]), table["price"], bounds, "bvls").x
    job = local.train(table, kind="linear", increasing=["x0", "x1"], decreasing=["x2"], **how)
    assert local.weights(job) == approx(named(intercept, weights), abs=1e-6)


@pytest.mark.parametrize("how", [{}, {"optimizer": "adam", "epochs": 2}], ids=["converged", "cut short"])
@pytest.mark.slow
def test_the_price_never_moves_the_other_way_even_where_the_table_does(local, how):
    random = np.random.default_rng(0)
    size, age, north, east = random.uniform(0, 1, (4, 500))
    logs = size * (2 * north - 0.5) + 0.2 * np.sin(12 * size) - age + 0.2 * np.sin(9 * age) + east * north
    table = {
        "size": size,
        "age": age,
        "north": north,
        "east": east,
        "price": 100 * np.exp(logs + random.normal(0, 0.05, 500)),
    }
    job, sweep = (
        local.train(table, increasing=["size"], decreasing=["age"], validation=0.2, **how),
        np.linspace(-2, 3, 200),
    )
    for name, sign in (("size", 1), ("age", -1)):
        for known in (["size", "age", "north", "east"], ["size", "age", "north"], [name]):
            for row in rows_of({each: table[each][:3] for each in known}):
                prices = np.array(
                    [each["value"] for each in local.predict(job, [row | {name: x} for x in sweep.tolist()])]
                )
                assert np.all(sign * np.diff(prices) >= -1e-9 * prices[1:])
                assert how or sign * np.log(prices[-1] / prices[0]) > 0.2
