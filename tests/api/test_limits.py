import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from pytest import approx
from tests.api.bombs import BOMBS, xlsx_with_far_corners
from tests.harness import Service, ok, until
from tests.sales import HOME, HOME_PRICE, homes, numbers

pytestmark = pytest.mark.lifecycle

DEFAULT = {"model": "default"}
LIMITS = {"max_upload_bytes": 20_000_000, "max_reading_bytes": 300_000_000, "memory_bytes": 4_000_000}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("store"), max_loaded_versions=2, **LIMITS) as running:
        running.train(homes(), kind="linear", **DEFAULT)
        yield running


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_bomb_is_refused_and_leaves_nothing(limited, bomb):
    assert "PRICEFIT_MAX_" in ok(limited.http.post("/datasets", content=bomb()), 413)["error"]
    assert limited.price(DEFAULT, HOME) == approx(HOME_PRICE)
    until(lambda: not [*limited.store.glob("scratch/*/upload")])


def test_a_bomb_sent_for_pricing_is_refused(limited):
    assert ok(limited.http.post("/predict/file", content=xlsx_with_far_corners()), 413)["code"] == "too_large"


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"kind": "mlp", "hidden_layers": [4096] * 2}, "hidden_layers"),
        ({"kind": "linear", "batch_size": 8}, "batch_size"),
    ],
)
def test_a_job_too_large_for_memory_is_refused_with_the_remedy(limited, options, remedy):
    dataset = limited.upload(numbers(20_000, [1] * 30)[0])
    refusal = ok(limited.request(dataset, **options), 422)
    assert (refusal["code"], remedy in refusal["error"]) == ("out_of_memory", True)
    limited.train(dataset, kind="linear")


def test_stalled_uploads_and_huge_batches_hold_up_no_one(limited):
    batch = json.dumps({"instances": [HOME] * 100_000})
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        for _ in range(60):  # more than the server has threads
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", limited.port)))
            stalled.sendall(b"POST /datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nsqft")
        until(lambda: len([*limited.store.glob("scratch/*/upload")]) == 60)
        batches = [pool.submit(limited.http.post, "/predict", content=batch) for _ in range(4)]
        assert limited.predict(DEFAULT, [HOME] * 100)[-1]["value"] == approx(HOME_PRICE)
        assert not all(each.done() for each in batches)
        assert limited.upload(homes())["rows"] == 300
        assert [each.result().status_code for each in batches] == [200] * 4
    until(lambda: not [*limited.store.glob("scratch/*/upload")])


def test_only_so_many_versions_stay_in_memory(limited):
    before = {*limited.store.glob("versions/*")}
    oldest = limited.train(homes(), kind="linear")
    [folder] = {*limited.store.glob("versions/*")} - before
    limited.price(oldest, HOME)
    (folder / "weights.npz").unlink()  # so that it can be served only from memory
    assert limited.price(oldest, HOME) == approx(HOME_PRICE)
    for _ in range(2):
        limited.price(limited.train(homes(), kind="linear"), HOME)
    assert ok(limited.ask(oldest, [HOME]), 500)["code"] == "damaged_checkpoint"
