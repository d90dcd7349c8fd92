import numpy as np
import pytest
from pytest import approx
from tests.sales import homes, numbers


@pytest.mark.parametrize("count", [7, 64, 1_000, 30_011])
def test_each_epoch_visits_every_row_once_in_a_new_order(run_of, tensorflow, count):
    from pricefit.training.batches import batch_at

    size = count // 3
    run = run_of({"x": range(count), "price": range(count)}, kind="linear", scaling="none", batch_size=size)
    _, data, order, *_ = run.arguments(1, 1, evaluate=False)
    batches = [batch_at(data, order, size, tensorflow.constant(step, "int64")) for step in range(2 * -(-count // size))]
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
def test_the_whole_loop_lowers_to_xla(run_of, options):
    """Lowering fails on any op that XLA lacks, and would leave a call back to the host for one kept outside."""
    from pricefit.training.loop import Loop, compiled

    run = run_of(homes() | {"price": np.arange(300) % 3}, **options)
    program = compiled(run.loop, Loop.run).experimental_get_compiler_ir(*run.arguments(1, 1, True))(stage="stablehlo")
    assert program.count("stablehlo.while") >= 2
    assert "stablehlo.dot" in program
    assert not any(op in program for op in ("custom_call", "stablehlo.send", "stablehlo.outfeed"))


def test_jobs_of_a_like_shape_share_compiled_code(run_of):
    from pricefit.training.loop import Loop, compiled

    first = run_of(numbers(count=50)[0], kind="linear")
    first.advance(1)
    traces = compiled(first.loop, Loop.run).experimental_get_tracing_count()
    run_of(homes(count=900), kind="linear", learning_rate=0.3).advance(5)
    assert compiled(first.loop, Loop.run).experimental_get_tracing_count() == traces


@pytest.mark.parametrize("device", ["CPU:1", "GPU:0"])
@pytest.mark.parametrize("options", [{}, {"epochs": 100}, {"epochs": 100, "batch_size": 50}], ids=str)
def test_a_job_reports_the_device_that_its_weights_were_on(task_of, tensorflow, device, options):
    from pricefit.training.direct import fit_directly
    from pricefit.training.fit import fit_by_descent

    if device == "GPU:0" and not tensorflow.config.list_physical_devices("GPU"):
        pytest.skip("no GPU")
    task = task_of(numbers(noise=0)[0], kind="linear", **options)
    with tensorflow.device(device):
        fit = fit_by_descent(task, None) if options else fit_directly(task)
    assert task.progress.fields["devices"] == [device]
    assert fit.layers[0].kernel[:, 0] == approx([3, -2, 0.5], rel=1e-4)


def test_asking_for_a_gpu_gets_one_or_fails_clearly(service, dataset, tensorflow):
    job = service.run(dataset, kind="linear", device="gpu")
    expected = (["GPU:0"], None) if tensorflow.config.list_physical_devices("GPU") else ([], "no_gpu")
    assert (job["devices"], job["code"]) == expected
