"""What TensorFlow reads from a downloaded checkpoint is what `/predict` serves."""

import io
import zipfile

import numpy as np
import pytest
import tensorflow as tf
from pytest import approx
from scipy.special import softmax
from tests.harness import path_of
from tests.sales import homes, market, rows_of

from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.fields import Rows
from pricefit.training.runtime import TENSOR_OPS

HOMES = homes(noise=9_000)
GRADED = HOMES | {"price": np.array(["a", "b", "c"])[np.digitize(HOMES["price"], [2e5, 4e5])]}

pytestmark = pytest.mark.usefixtures("tensorflow")


def downloaded(service, job, folder):
    zipfile.ZipFile(io.BytesIO(service.http.get(f"{path_of(job)}/checkpoint").content)).extractall(folder)
    reader = tf.train.load_checkpoint(str(folder))
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}


@pytest.mark.parametrize(
    ("table", "options"),
    [(HOMES, {"kind": "linear"}), (GRADED, {"kind": "logistic", "l2": 0.1}), (HOMES, {"kind": "mlp", "epochs": 2})],
    ids=["linear", "logistic", "mlp"],
)
@pytest.mark.slow
def test_its_layers_give_the_served_predictions(service, tmp_path, table, options):
    job = service.train(table, **options)
    saved = downloaded(service, job, tmp_path)
    levels = [table["town"] == town for town in ("Brook", "Cliff", "Aston")]  # the commonest comes last
    outputs = np.column_stack([table["sqft"], table["rooms"], *levels])
    for depth in range(len(job["options"]["hidden_layers"] or ()) + 1):
        outputs = (outputs.clip(0) if depth else outputs) @ saved[f"layer_{depth}/kernel"] + saved[
            f"layer_{depth}/bias"
        ]
    served = service.predict(job, rows_of(table))
    if table is GRADED:
        assert np.array([[*each["probabilities"].values()] for each in served]) == approx(softmax(outputs, axis=1))
    else:
        assert [each["value"] for each in served] == approx(outputs[:, 0])


def test_its_feature_blocks_give_the_served_prices_in_tensorflow(service, tmp_path):
    table, _ = market(300)
    table["pool"] = np.sort(table["pool"])  # levels are numbered as they first appear
    job = service.train(table, validation=0.2)
    saved = downloaded(service, job, tmp_path)
    numbers = np.column_stack([table[name] for name in ("size", "age", "north", "east")])
    rows = Rows(tf.constant(numbers), tf.constant((table["pool"] == "yes").astype(int)[:, None]))
    x = FeatureEncoder.from_arrays(saved).encode(rows, TENSOR_OPS)
    logs = x.times(saved["layer_0/kernel"], TENSOR_OPS)[:, 0] + saved["layer_0/bias"]
    assert [each["value"] for each in service.predict(job, rows_of(table))] == approx(np.exp(logs), rel=1e-5)
