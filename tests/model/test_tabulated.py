import numpy as np
import pytest
from pytest import approx

from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.kernels import Kernel
from pricefit.model.features.network import Networks
from pricefit.model.features.one_hot import OneHot
from pricefit.model.fields import Rows
from pricefit.model.forward import Layer
from pricefit.model.tabulated import TabulatedLine
from pricefit.training.auto.splines import splines_for


@pytest.mark.parametrize("count", [1, 3_000])
def test_it_gives_the_product_of_the_written_out_features(count):
    random = np.random.default_rng(0)
    normal = random.standard_normal
    seen = np.column_stack(
        [normal(900), random.integers(0, 2, 900), random.lognormal(0, 2, 900), random.poisson(3, 900)]
    )
    splines, _ = splines_for(np.arange(4), seen, np.array([seen.min(axis=0), seen.max(axis=0)]), [True] * 4)
    one_hot = OneHot(np.array([0]), np.array([-1, -1, 1, 2]), np.array([0]), np.array([0, 4, 4]), np.full(3, 0.5))
    base = splines.width + one_hot.width
    kernel = Kernel(normal((base, 3)) / 9, normal((7, 3)), np.array(1.0))
    networks = Networks(*map(normal, [(base, 16), 16, (2, 8, 8), (2, 1, 8), (2, 8, 1), (2, 1, 1)]))
    encoder = FeatureEncoder.of(splines, one_hot, kernel, networks)
    layer = Layer(normal((encoder.width, 1)), normal(1))

    # At the knots, between them, far beyond them, and missing.
    numbers = seen[random.integers(0, 900, count)] * random.choice([1, 1.01, -50, 50, np.nan], (count, 4))
    rows = Rows(numbers, random.integers(-2, 2, (count, 1)))
    expected = np.vstack([encoder.toarray(piece) for piece in rows.pieces(100)]) @ layer.weights + layer.bias
    assert TabulatedLine(encoder, layer).outputs(rows) == approx(expected, abs=1e-9)
