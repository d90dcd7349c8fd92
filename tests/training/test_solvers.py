from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from sklearn.linear_model import ElasticNet, Ridge
from tests.harness import codes
from tests.sales import HOME, HOME_PRICE, homes, named, numbers

STATISTICS = ("value", "std_error", "t_value", "p_value", "low", "high")


def statistics_of(local, job):
    return np.array([[each[name] for name in STATISTICS] for each in local.version(job)["coefficients"]], float)


def reference(fit):
    return np.column_stack([fit.params, fit.bse, fit.tvalues, fit.pvalues, fit.conf_int()])


def exact_least_squares(x, y):
    """The normal equations, solved in fractions."""
    rows = np.array([[Fraction(1), *map(Fraction, row), Fraction(price)] for row, price in zip(x, y, strict=True)])
    system = rows[:, :-1].T @ rows
    for i in range(len(system)):
        system[i] /= system[i, i]
        system -= np.outer(np.where(np.arange(len(system)) == i, 0, system[:, i]), system[i])
    return system[:, -1].astype(float)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("how", [{}, {"learning_rate": 0.3, "epochs": 100}], ids=["direct", "descent"])
def test_the_statistics_agree_with_statsmodels(local, intercept, how):
    table, x = numbers(count=40, noise=6)
    job = local.train(table, kind="linear", intercept=intercept, **how)
    expected = reference(sm.OLS(table["price"], sm.add_constant(x) if intercept else x).fit())
    assert statistics_of(local, job) == approx(expected, rel=1e-7, abs=0)


@pytest.mark.slow
def test_a_large_table_with_levels_agrees_with_statsmodels(local):
    """Large enough to be shared out, and reduced by sums of products."""
    table, x = numbers(count=70_000, weights=[1] * 20, noise=500)
    lots = np.arange(70_000) % 71 % 70
    job = local.train(table | {"lot": [f"lot {lot:02}" for lot in lots]}, kind="linear")
    expected = reference(sm.OLS(table["price"], np.column_stack([np.ones(len(x)), x, np.eye(70)[lots][:, 1:]])).fit())
    assert statistics_of(local, job)[:-1] == approx(expected, rel=1e-7)


@pytest.mark.parametrize("copies", [1, 70_000], ids=["small", "large"])
def test_an_ill_conditioned_table_keeps_its_digits_and_every_column(local, copies):
    """Powers up to the tenth of a narrow range, where the normal equations in floats keep none."""
    t = np.linspace(-9, -3, 60)
    x, y = t[:, None] ** np.arange(1, 11), np.sin(t) + np.random.default_rng(0).normal(0, 0.01, 60)
    text = "".join(",".join(map(repr, row)) + "\n" for row in np.column_stack([x, y]).tolist())
    table = ",".join(f"x{j}" for j in range(10)) + ",price\n" + text * (copies // 60 + 1)
    first, *rest = exact_least_squares(x, y)
    job = local.train(table, kind="linear", validation=0)
    assert local.weights(job) == approx(named(first, rest), rel=1e-5)


@pytest.mark.parametrize("how", [{}, {"learning_rate": 0.1, "epochs": 200}], ids=["direct", "descent"])
def test_constant_and_redundant_columns_are_named_and_do_no_harm(local, how):
    table = homes()
    extra = {"sqm": table["sqft"] * 0.09290304, "floors": [0.1] * 300, "code": [town[0] for town in table["town"]]}
    job = local.train(table | extra, kind="linear", **how)
    assert {note["column"]: note["code"] for note in job["warnings"]} == {
        "sqm": "redundant_column",
        "floors": "constant_column",
        "code": "redundant_column",
    }
    errors = {each["name"]: each["std_error"] for each in local.version(job)["coefficients"]}
    assert (errors["sqm"], errors["floors"], errors["sqft"]) == (None, None, approx(0, abs=1e-6))
    assert local.price(job, HOME | {"sqm": 130.064256, "floors": 0.1, "code": "B"}) == approx(HOME_PRICE)


@pytest.mark.slow
def test_fifty_thousand_levels_do_no_harm(local):
    table = homes(count=100_000, noise=10_000) | {"street": [f"Road {i % 50_000}" for i in range(100_000)]}
    job = local.train(table, kind="linear", learning_rate=0.1, epochs=100)
    assert codes(job) == ["rare_levels_pooled"]
    assert local.version(job)["metrics"]["rmse"] == approx(10_000, rel=0.02)
    [prediction] = local.predict(job, [HOME | {"street": "Road 7"}])
    assert (prediction["value"], prediction["warnings"]) == (approx(HOME_PRICE, rel=0.002), [])


def test_rows_with_no_target_are_left_out_and_counted(local):
    job = local.train({"x": [1, 2, 3, 900, 4], "price": [2, 4, 6, None, 8]}, kind="linear")
    assert (local.version(job)["rows"], codes(job)) == (4, ["missing_target"])
    assert codes(local.predict(job, [{"x": 900}])[0]) == ["out_of_range"]


@pytest.mark.parametrize("how", [{}, {"epochs": 5}, {"kind": "auto"}], ids=str)
def test_a_constant_target_is_that_constant(local, how):
    job = local.train({"x": range(30), "price": [7.7] * 30}, **{"kind": "linear"} | how)
    assert local.price(job, {"x": 3}) == approx(7.7)


@pytest.mark.parametrize("how", [{}, {"optimizer": "sgd"}, {"optimizer": "sgd", "scaling": "standard"}], ids=str)
def test_l2_is_ridge_on_z_scores(local, how):
    table, x = numbers()
    ridge = Ridge(alpha=0.3 * len(x)).fit(x / x.std(axis=0), table["price"])
    job = local.train(table, kind="linear", l2=0.3, **how)
    assert local.weights(job) == approx(named(ridge.intercept_, ridge.coef_ / x.std(axis=0)), rel=1e-5)


@pytest.mark.parametrize("scaling", ["auto", "none"])
@pytest.mark.parametrize("optimizer", ["direct", "sgd", "proximal_sgd"])
@pytest.mark.slow
def test_l1_and_l2_are_the_elastic_net(local, optimizer, scaling):
    table, x = numbers(weights=(3, 0, -1, 0))
    size, unit, l1, l2 = (x.std(axis=0), table["price"].std(), 0.1, 0.02) if scaling == "auto" else (1, 1, 1.0, 0.02)
    # scikit-learn minimises half of our objective.
    net = ElasticNet(alpha=l1 / 2 + l2, l1_ratio=l1 / (l1 + 2 * l2), tol=1e-14).fit(x / size, table["price"] / unit)
    job = local.train(table, kind="linear", l1=l1, l2=l2, optimizer=optimizer, scaling=scaling)
    assert 0 in net.coef_
    assert local.weights(job) == approx(named(net.intercept_ * unit, net.coef_ * unit / size), rel=1e-4, abs=0)
