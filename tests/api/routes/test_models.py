import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from statistics import median_low

import numpy as np
import pytest
from pytest import approx
from tests.harness import codes, ok, path_of
from tests.sales import HOME, HOME_PRICE, homes

from pricefit.errors import NotFoundError
from pricefit.serving.registry import Registry
from pricefit.serving.valuation.evaluation import holdout
from pricefit.store.store import Store


def line(slope):
    return {"sqft": [1000, 1500, 2200], "price": [1000 * slope, 1500 * slope, 2200 * slope]}


@pytest.fixture
def two(service):
    """The second of two versions, whose slopes are 1 and 2."""
    first = service.train(line(1), kind="linear")
    return service.train(line(2), kind="linear", model=first["model"], promote=True)


def put_live(service, job, version):
    return service.http.put(f"/models/{job['model']}/live", json={"version": version})


def test_a_version_describes_itself(service, model):
    version = service.get(f"/models/{model['model']}/versions/live")
    assert (version["version"], version["job"], version["target"], version["rows"]) == (1, model["id"], "price", 300)
    assert [(each["name"], each["type"]) for each in version["features"]] == [
        ("sqft", "number"),
        ("rooms", "number"),
        ("town", "category"),
    ]
    medians = {name: median_low(homes()[name]) for name in ("sqft", "rooms")}
    assert version["example"] == medians | {"town": "Aston"}
    expected = {"(intercept)": 30_000, "sqft": 120, "rooms": 8_000, "town=Aston": 0, "town=Brook": 25_000}
    assert service.weights(model) == approx(expected | {"town=Cliff": -10_000})


def test_rolling_back_changes_the_price_at_once(service, two):
    assert service.price(two, {"sqft": 100}) == approx(200)
    model = ok(put_live(service, two, 1))
    assert (model["live"], [each["version"] for each in model["versions"]]) == (1, [2, 1])
    assert [service.price(two, {"sqft": 100}, **pin) for pin in ({}, {"version": 2})] == approx([100, 200])
    assert ok(put_live(service, two, 3), 404)
    assert service.get("/models")["models"][0] == {"name": two["model"], "live": 1}


def test_no_request_is_dropped_or_mixed_while_versions_swap(service, two):
    with ThreadPoolExecutor(2) as pool:
        swaps = pool.submit(lambda: [ok(put_live(service, two, 1 + i % 2)) for i in range(20)])
        replies = [ok(service.ask(two, [{"sqft": 1}])) for _ in range(200)]
    assert swaps.result()
    assert all(reply["predictions"][0]["value"] == approx(reply["version"]) for reply in replies)


def test_a_deleted_version_is_gone_and_its_number_is_never_reused(service, two):
    path, folders = f"/models/{two['model']}", len(list(service.store.glob("versions/*")))
    service.price(two, {"sqft": 100}, version=1)
    assert ok(service.http.delete(f"{path}/versions/live"), 409)["code"] == "version_is_live"
    ok(service.http.delete(f"{path}/versions/1"), 204)
    assert service.ask(two, [{"sqft": 100}], version=1).status_code == 404
    ok(service.http.delete(path), 204)
    assert (service.ask(two, [{"sqft": 100}]).status_code, service.http.get(path).status_code) == (404, 404)
    assert len(list(service.store.glob("versions/*"))) == folders - 2
    again = service.train(line(3), kind="linear", model=two["model"])
    assert (again["version"], service.price(again, {"sqft": 100})) == (3, approx(300))


@pytest.mark.parametrize(
    ("experiment", "reason"),
    [
        ({"learning_rate": 0.001, "epochs": 5, "features": ["sqft", "town"]}, "converge"),
        ({"target": "rooms", "features": ["sqft"]}, "predicts"),
        ({}, '"rooms"'),
    ],
)
def test_an_experiment_does_not_replace_the_live_version(service, dataset, experiment, reason):
    live = service.train(dataset, kind="linear", exclude=["rooms"])
    job = service.train(dataset, kind="linear", model=live["model"], **experiment)
    assert (job["version"], job["promoted"], codes(job)[-1]) == (2, False, "not_promoted")
    assert reason in job["warnings"][-1]["message"]
    assert ok(service.ask(live, [HOME]))["version"] == 1


def test_promote_overrides_the_rule(service, dataset):
    held = service.train(dataset, kind="linear", promote=False)
    assert "no live version" in ok(service.ask(held, [HOME]), 404)["error"]
    assert service.price(held, HOME, version=1) == approx(HOME_PRICE)
    service.train(dataset, kind="linear", model=held["model"])
    forced = service.train(dataset, "rooms", kind="linear", model=held["model"], promote=True)
    assert (forced["promoted"], service.get(f"/models/{held['model']}")["live"]) == (True, 3)


def test_tensorflow_finds_the_served_weights_in_the_checkpoint(service, model, tensorflow, tmp_path):
    zipfile.ZipFile(io.BytesIO(service.http.get(f"{path_of(model)}/checkpoint").content)).extractall(tmp_path)
    reader = tensorflow.train.load_checkpoint(str(tmp_path))
    saved = [*reader.get_tensor("layer_0/bias"), *reader.get_tensor("layer_0/kernel")[:, 0]]
    assert saved == list(service.weights(model).values())


def test_evaluation_leaves_out_the_rows_that_were_trained_on(service, model):
    old, new = homes(), homes(count=50, noise=3_000, seed=5)
    table = {name: [*new[name], *old[name][:20]] for name in reversed(old)}
    reply = service.http.post(f"{path_of(model)}/evaluate", json={"dataset": service.upload(table)["id"]})
    noise = new["price"] - homes(count=50, seed=5)["price"]
    expected = {"rows": 50, "rmse": np.sqrt(np.mean(noise**2)), "mae": np.abs(noise).mean()}
    expected["r2"] = 1 - np.mean(noise**2) / new["price"].var()
    assert ok(reply)["rows_seen"] == 20
    assert {name: ok(reply)["metrics"][name] for name in expected} == approx(expected)


def test_evaluation_needs_the_versions_columns(service, model):
    request = {"dataset": service.upload(line(1))["id"]}
    assert "rooms" in ok(service.http.post(f"{path_of(model)}/evaluate", json=request), 422)["error"]


def test_a_loaded_version_needs_none_of_its_files_until_it_is_known_to_be_gone(service, dataset):
    job = service.train(dataset, kind="linear")
    registry = Registry((store := Store(service.store, service.environment["PRICEFIT_DATABASE_URL"])).models, 1, print)
    registry.load(job["model"], 1)
    store.models.delete(job["model"])
    assert len(holdout(registry.load(job["model"], 1).pricer).holdout) == 300
    registry.refresh()
    with pytest.raises(NotFoundError):
        registry.load(job["model"], 1)
