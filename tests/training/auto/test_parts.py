"""The parts of `auto`, each beside a plain calculation of the same thing."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx
from scipy import spatial, stats
from tests.sales import market

from pricefit.model.features.text import Text, words_of
from pricefit.model.fields import Field, Fields
from pricefit.tables.parse.cells import ColumnParser
from pricefit.training.auto.evidence import Groups, PenaltyShape, tune
from pricefit.training.auto.kernels.length_scales import Patch, negative_log_likelihood, neighbourhoods
from pricefit.training.auto.words import common_words
from pricefit.training.linalg.statistics import Statistics
from pricefit.training.solvers import solve


def matern(points):
    r = spatial.distance.cdist(points, points)
    return (1 + r) * np.exp(-r)


def ridge_predictions(problem):
    """The problem's optimum from its rows, in double precision; and those rows."""
    rows, targets = zip(*problem.encoded.batches(problem.parts), strict=True)
    x, y = np.vstack([problem.encoded.encoder.toarray(each) for each in rows]), np.concatenate(targets)
    centred = x - x.mean(axis=0)
    weights = np.linalg.solve(problem.penalty.added_to(centred.T @ centred / len(y)), centred.T @ y / len(y))
    return y.mean() + centred @ weights, x, y


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("unit", [1, 1e25], ids=["no noise", "vast prices"])
@pytest.mark.slow
def test_the_final_weights_are_the_optimum_of_their_rows_and_penalties(local, unit):
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 1_000))
    noise = np.random.default_rng(1).normal(0, 0 if unit == 1 else 0.1, len(a))
    final = local.problems({"a": a, "b": b, "price": unit * (a * b + noise)}, validation=0).final
    (expected, x, y), solution = ridge_predictions(final), solve(final)
    assert x @ solution.layer.weights[:, 0] + solution.layer.bias == approx(expected, abs=3e-4 * unit)
    assert solution.loss == approx(np.mean((y - expected) ** 2), rel=5e-3)


@pytest.mark.parametrize("options", [{}, {"l2": 0.01}], ids=str)
def test_a_fold_is_at_the_optimum_of_its_own_penalties(local, options):
    [fold] = local.problems(market(300)[0], validation=0.2, **options).folds
    (expected, x, _), layer = ridge_predictions(fold), solve(fold).layer
    assert x @ layer.weights[:, 0] + layer.bias == approx(expected, abs=1e-7)


def test_a_groups_degrees_of_freedom_are_its_part_of_the_hat_matrixs_trace():
    random = np.random.default_rng(0)
    shape = matern(random.normal(size=(200, 3))) + 1e-6 * np.eye(200)
    table = np.hstack([random.normal(size=(200, 3)), shape, random.normal(size=(200, 6))])
    statistics = Statistics(200, table.mean(axis=0), np.cov(table.T, bias=True))
    of_column = np.repeat([0, 1, 2], [3, 200, 5])
    groups = Groups(of_column, np.arange(3), np.array([50.0, 0.1, 200.0]), (PenaltyShape.of(slice(3, 203), shape),))
    gram = 200 * statistics.covariance[:-1, :-1]
    expected = np.bincount(of_column, np.linalg.solve(groups.penalty.added_to(gram), gram).diagonal())
    freedom = tune(statistics, 200, groups, rounds=1).degrees_of_freedom
    assert (freedom[[0, 2]], freedom[1]) == (approx(expected[[0, 2]]), approx(expected[1], rel=0.05))


@pytest.mark.parametrize("noise", [0.3, 1e-5], ids=["single precision", "double precision"])
def test_a_patchs_negative_log_likelihood_and_gradient_are_the_normal_distributions(noise):
    random = np.random.default_rng(0)
    points, features, y = random.normal(size=(60, 2)), random.normal(size=(60, 3)), random.normal(size=60)

    def expected(logs):
        *scales, signal, noise = np.exp(logs)
        covariance = features @ features.T + signal * matern(points * scales) + noise * np.eye(60)
        return -stats.multivariate_normal(cov=covariance).logpdf(y) - 30 * np.log(2 * np.pi)

    logs = np.log([0.7, 2, 1.5, noise])
    found = negative_log_likelihood(Patch(points, y, features @ features.T), np.exp(logs))
    assert found.value == approx(expected(logs), rel=1e-4)
    assert found.gradient == approx(
        [(expected(logs + h) - expected(logs - h)) / 2e-4 for h in 1e-4 * np.eye(4)], rel=2e-3
    )


def test_neighbourhoods_part_rows_that_are_far_apart():
    towns = np.random.default_rng(0).permutation(np.repeat([0, 1, 2, 3], 50))
    points = 100 * towns[:, None] + np.random.default_rng(1).normal(size=(200, 2))
    assert sorted(towns[part].tolist() for part in neighbourhoods(points, 60)) == [[town] * 50 for town in range(4)]


def test_a_long_text_keeps_its_rarest_common_words():
    levels = [" ".join(f"w{word}" for word in range(length)) + f" own{length}" for length in range(1, 41)]
    field = Field(name="text", reading=ColumnParser(type="category"), levels=levels, counts=[1] * 40)
    fields = Fields(features=[field], target=Field(name="price", reading=ColumnParser(type="number")))
    [words] = common_words(fields, [Text(levels, words_of)])
    vocabulary = words.vocabulary.tobytes().decode().split("\n")
    rows = Counter(word for level in levels for word in level.split())
    assert set(vocabulary) == {word for word, count in rows.items() if count >= 3} | {"w0 w1"}
    shortest, longest = ([vocabulary[column] for column in words.of_code[row] if column >= 0] for row in (2, -1))
    assert (shortest, longest) == (["w0"], [f"w{word}" for word in range(14, 38)])
