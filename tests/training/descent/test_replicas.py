"""Several replicas take the steps that one takes. The other tests hold those to independent references."""

from typing import get_args
from unittest.mock import Mock

import numpy as np
import pytest
from pytest import approx
from tests.harness import Service, ok
from tests.sales import TEXTBOOK, homes, numbers
from tests.training.harness import Recorder

from pricefit.schemas.jobs import OptimizerName
from pricefit.training.data.profile import Profile
from pricefit.training.descent.trainer import Trainer
from pricefit.training.runtime import choose_devices

pytestmark = pytest.mark.slow

STEPPING = [name for name in get_args(OptimizerName) if name != "direct"]
SALES = homes(count=101, noise=20_000)
TWO_CLASSES = SALES | {"price": np.where(SALES["price"] > 300_000, "dear", "cheap")}
THREE_CLASSES = SALES | {"price": np.array(["low", "mid", "top"])[np.digitize(SALES["price"], [2e5, 4e5])]}


@pytest.fixture(scope="module")
def three_cpus(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("store"), cpu_devices=3) as running:
        yield running


def flat(layers):
    return np.concatenate([array.ravel() for layer in layers for array in layer])


def losses(points):
    return np.array([(point.epoch, point.loss, point.validation_loss) for point in points], float)


def test_each_replica_reads_only_its_part_of_a_batch_and_both_take_the_textbook_step(local):
    table, x = numbers(count=11)
    model = local.model(table, **TEXTBOOK, batch_size=4, shuffle=False, replicas=2, device="cpu")
    for number, rows in enumerate(model.replicas.copies(model.replica.data)):
        is_own = np.arange(rows.y.shape[0]) % 4 // 2 == number
        is_own[0] = True  # it takes the place of the twelfth row, which the last batch lacks
        rows.x.dense.assign(np.where(is_own[:, None], rows.x.dense, np.nan))
    model.advance(3)

    x, expected = np.column_stack([x, np.ones(11)]), np.zeros(4)
    for rows in [slice(0, 4), slice(4, 8), slice(8, 11)] * 3:
        expected -= 0.01 * 2 * x[rows].T @ (x[rows] @ expected - table["price"][rows]) / len(x[rows])
    copies = [
        [*kernel.numpy()[:3, 0], *bias.numpy()]
        for [(kernel, bias)] in model.replicas.copies(model.replica.variables.layers)
    ]
    assert copies[0] == copies[1] == approx(expected, rel=1e-12)
    assert model.devices == ["CPU:0", "CPU:1"]


@pytest.mark.parametrize("optimizer", STEPPING)
def test_every_optimizer_takes_the_same_steps_with_penalties_and_shuffling(local, optimizer):
    options = {"kind": "linear", "optimizer": optimizer, "l1": 0.02, "l2": 0.01, "batch_size": 15, "validation": 0}
    one, two = (local.model(SALES, **options, replicas=count, device="cpu") for count in (1, 2))
    for found, expected in zip(two.advance(2, rounds=3), one.advance(2, rounds=3), strict=True):
        assert found == approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        pytest.param(SALES, {"batch_size": 1, "learning_rate": 0.005}, id="a batch smaller than the replicas"),
        pytest.param(SALES, {"batch_size": 50, "shuffle": False}, id="a last batch of one row"),
        pytest.param(SALES, {"kind": "auto", "l2": 0.1}, id="full batches of least squares"),
        pytest.param(SALES, {"batch_size": 50, "restarts": 3}, id="restarts"),
        pytest.param(SALES, {"batch_size": 50, "epochs": 500, "patience": 3}, id="patience"),
        pytest.param(TWO_CLASSES, {"kind": "logistic", "l2": 0.01}, id="two classes"),
        pytest.param(THREE_CLASSES, {"kind": "logistic", "batch_size": 33}, id="three classes"),
        pytest.param(SALES, {"kind": "mlp", "hidden_layers": [8, 8], "batch_size": 15}, id="a network"),
    ],
)
def test_a_fit_has_the_same_weights_history_and_held_out_outputs(local, table, options):
    options = {"kind": "linear", "epochs": 6, "validation": 0.2, "device": "cpu"} | options
    alone, together = recorders = Recorder(), Recorder()
    one, two = (
        Trainer(local.problems(table, **options, replicas=n), each).fit() for n, each in enumerate(recorders, 1)
    )
    rel = 1e-4 if options["kind"] == "mlp" else 1e-9
    assert flat(two.model.layers) == approx(flat(one.model.layers), rel=rel)
    assert two.held_out_outputs == approx(one.held_out_outputs, rel=rel)
    assert losses(together.points) == approx(losses(alone.points), rel=rel)
    assert together.fields["best_epoch"] == alone.fields["best_epoch"]
    assert together.fields["devices"] == ["CPU:0", "CPU:1"]


def test_later_runs_trace_nothing_and_take_many_steps_a_call(local, monkeypatch):
    options = {"kind": "linear", "batch_size": 50, "validation": 0, "replicas": 2, "device": "cpu"}
    local.model(SALES, **options).advance(1)
    monkeypatch.delattr("pricefit.training.descent.replicas._run")
    model = local.model(homes(count=100), **options, learning_rate=0.1)
    monkeypatch.setattr(Profile, "heartbeat", heartbeat := Mock())
    assert model.advance(1_250)[0][0, 0] == approx(0, abs=1e-6)
    assert 0 < heartbeat.call_count < 10  # between calls, so that a cancel is seen


@pytest.mark.parametrize(
    ("wish", "gpus", "count", "expected"),
    [
        ("auto", 3, 2, ("GPU:0", "GPU:1")),
        ("cpu", 3, 2, ("CPU:0", "CPU:1")),
        ("auto", 0, 2, ("CPU:0", "CPU:1")),
    ],
)
def test_replicas_are_all_gpus_or_all_cpus(tensorflow, monkeypatch, wish, gpus, count, expected):
    def listed(kind):
        return [tensorflow.config.LogicalDevice(f"{kind}:{n}", kind) for n in range(gpus if kind == "GPU" else 2)]

    monkeypatch.setattr(tensorflow.config, "list_logical_devices", listed)
    assert choose_devices(wish, count) == expected


@pytest.mark.lifecycle
def test_a_run_continues_on_another_number_of_replicas(three_cpus):
    options = {"kind": "linear", "optimizer": "adam", "batch_size": 20, "device": "cpu"}
    unbroken = three_cpus.train(SALES, **options, epochs=9)
    job = three_cpus.train(SALES, **options, epochs=3, replicas=3)
    assert job["devices"] == ["CPU:0", "CPU:1", "CPU:2"]
    for count in (1, 2):
        earlier = {"model": job["model"], "continue_from": job["version"]}
        job = three_cpus.train(SALES, **earlier, epochs=3, replicas=count, device="cpu")
        assert len(job["devices"]) == count
    assert three_cpus.weights(job) == approx(three_cpus.weights(unbroken), rel=1e-9)


@pytest.mark.lifecycle
def test_replicas_alone_choose_descent_and_open_no_port(three_cpus):
    def ports():
        [trainer] = three_cpus.trainers()
        return {each.laddr for each in trainer.net_connections() if each.status == "LISTEN"}

    options = {"kind": "logistic", "l2": 0.05, "device": "cpu"}
    solved, before = three_cpus.train(TWO_CLASSES, **options), ports()
    job = three_cpus.train(TWO_CLASSES, **options, replicas=3)
    assert (solved["options"]["optimizer"], job["options"]["optimizer"]) == ("direct", "sgd")
    assert three_cpus.weights(job) == approx(three_cpus.weights(solved), rel=1e-4)
    assert ports() == before


@pytest.mark.lifecycle
def test_too_many_replicas_fail_the_job_and_say_what_to_do(three_cpus):
    job = three_cpus.run(SALES, replicas=4, device="cpu")
    assert (job["status"], job["code"], job["devices"]) == ("failed", "too_few_devices", [])
    assert "more than 3" in job["error"]
    assert "PRICEFIT_CPU_DEVICES=4" in job["error"]


@pytest.mark.parametrize("options", [{"optimizer": "direct", "replicas": 2}, {"replicas": 0}], ids=str)
@pytest.mark.lifecycle
def test_replicas_that_make_no_sense_are_refused_at_once(three_cpus, options):
    assert "replicas" in ok(three_cpus.request(SALES, **options), 422)["error"]
