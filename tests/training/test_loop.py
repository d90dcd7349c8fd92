import numpy as np
import pytest
import tensorflow as tf
from pytest import approx
from tests.sales import homes, numbers
from tests.training.harness import Recorder

from pricefit.training.descent.batches import batch_at
from pricefit.training.descent.replicas import Steps, run_on_one_device
from pricefit.training.descent.trainer import Trainer
from pricefit.training.loop import compiled
from pricefit.training.solvers import solve_directly

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("count", [7, 1_000, 70_011])
def test_each_epoch_visits_every_row_once_in_a_new_order(local, count):
    size, table = count // 3, {"x": np.arange(count) % 5, "price": range(count)}
    model, per_epoch = local.model(table, kind="linear", scaling="none", batch_size=size), -(-count // size)
    _, data, order, _ = model.replica
    batches = []
    for epoch in range(2):
        model.advance(1)
        batches += [batch_at(data, order, size, tf.constant(epoch * per_epoch + n, "int64")) for n in range(per_epoch)]
    first, second = np.concatenate([batch.y[:, 0][batch.shares > 0] for batch in batches]).reshape(2, count).tolist()
    assert sorted(first) == sorted(second) == list(range(count))
    assert sorted(first) != first != second


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "linear", "optimizer": "adam", "l1": 0.1},
        {"kind": "logistic", "optimizer": "ftrl", "batch_size": 8},
        {"kind": "mlp", "optimizer": "adagrad_da"},
    ],
    ids=str,
)
def test_the_whole_loop_lowers_to_xla(local, options):
    """Lowering fails on any op that XLA lacks, and would leave a call back to the host for one kept outside."""
    model, one = local.model(homes() | {"price": np.arange(300) % 3}, **options), tf.constant(1, "int64")
    arguments = model.replica, model.evaluated, Steps(one, one, one, tf.constant(True))
    program = compiled(model.loop, run_on_one_device).experimental_get_compiler_ir(*arguments)(stage="stablehlo")
    assert program.count("stablehlo.while") >= 2
    assert "stablehlo.dot" in program
    assert not any(op in program for op in ("custom_call", "stablehlo.send", "stablehlo.outfeed"))


def test_jobs_of_a_like_shape_share_compiled_code(local):
    first = local.model(numbers(count=50)[0], kind="linear")
    first.advance(1)
    traces = compiled(first.loop, run_on_one_device).experimental_get_tracing_count()
    local.model(homes(count=900), kind="linear", learning_rate=0.3).advance(5)
    assert compiled(first.loop, run_on_one_device).experimental_get_tracing_count() == traces


@pytest.mark.parametrize("device", ["CPU:1", "GPU:0"])
@pytest.mark.parametrize("options", [{}, {"epochs": 100}, {"epochs": 100, "batch_size": 50}], ids=str)
def test_a_job_reports_the_device_that_its_weights_were_on(local, device, options):
    if device == "GPU:0" and not tf.config.list_physical_devices("GPU"):
        pytest.skip("no GPU")
    problems, progress = local.problems(numbers(noise=0)[0], kind="linear", **options), Recorder()
    with tf.device(device):
        fit = Trainer(problems, progress).fit() if options else solve_directly(problems, progress)
    assert progress.fields["devices"] == [device]
    assert fit.model.layers[0].weights[:, 0] == approx([3, -2, 0.5], rel=1e-4)


def test_asking_for_a_gpu_gets_one_or_fails_clearly(service, dataset, tensorflow):
    job = service.run(dataset, kind="linear", device="gpu")
    expected = (["GPU:0"], None) if tensorflow.config.list_physical_devices("GPU") else ([], "no_gpu")
    assert (job["devices"], job["code"]) == expected
