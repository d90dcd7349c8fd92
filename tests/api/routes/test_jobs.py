import csv
import io
import json
import os
import signal
import socket
from pathlib import Path

import psutil
import pytest
from pytest import approx
from tests.harness import Service, ok, until
from tests.sales import ENDLESS, HOME, HOME_PRICE, homes


def has_tensorflow(process):
    return any("tensorflow" in Path(area.path).name for area in process.memory_maps())


def test_a_job_shows_what_was_chosen_for_it(service, dataset):
    job = service.train(dataset, "PRICE", kind="linear", epochs=40)
    chosen = {name: job["options"][name] for name in ("target", "features", "optimizer", "learning_rate", "validation")}
    assert chosen == {
        "target": "price",
        "features": ["sqft", "rooms", "town"],
        "optimizer": "sgd",
        "learning_rate": 0.25,
        "validation": 0.2,
    }
    assert (job["epoch"], job["epochs"], job["loss_name"]) == (40, 40, "mse")
    assert job["devices"] in (["CPU:0"], ["GPU:0"])
    assert service.get("/jobs", limit=1)["jobs"] == [job]


def test_the_history_has_the_start_each_report_and_the_end(service, dataset):
    job = service.train(dataset, kind="linear", learning_rate=0.01, epochs=250, report_every=100)
    history = service.history(job)
    assert [point["epoch"] for point in history] == [0, 100, 200, 250]
    assert (history[0]["loss"], history[-1]["loss"]) == (approx(homes()["price"].var()), job["loss"])
    assert history[-1]["weights"] == approx(service.weights(job))
    assert service.history(job, after=100) == history[2:]
    rows = list(csv.DictReader(io.StringIO(service.http.get(f"/jobs/{job['id']}/history?format=csv").text)))
    assert [float(row["weight sqft"]) for row in rows] == [point["weights"]["sqft"] for point in history]


def test_a_long_run_keeps_about_a_thousand_points(service, dataset):
    history = service.history(service.train(dataset, kind="linear", learning_rate=0.1, epochs=123_457, validation=0))
    assert (len(history), history[-1]["epoch"]) == (approx(1000, abs=10), 123_457)


def test_events_follow_a_job_to_its_end(service, dataset):
    job = service.submit(dataset, kind="linear", epochs=50)
    reply = service.http.get(f"/jobs/{job['id']}/events")
    events = [json.loads(line.removeprefix("data:")) for line in reply.text.splitlines() if line.startswith("data:")]
    assert reply.headers["content-type"].startswith("text/event-stream")
    assert (events[-1], events[-1]["status"]) == (service.job(job), "succeeded")


def test_a_running_job_reports_leaves_predict_free_and_cancels(service, dataset, model):
    running, waiting = service.submit(dataset, **ENDLESS), service.submit(dataset, kind="linear")
    first = until(lambda: service.job(running)["epoch"])
    until(lambda: service.job(running)["epoch"] > first)
    assert service.job(running, wait=0.1)["loss"] > 0
    assert service.job(waiting)["status"] == "queued"
    assert service.price(model, HOME) == approx(HOME_PRICE)
    assert [ok(service.cancel(job))["status"] for job in (waiting, running, running)] == ["cancelled"] * 3
    service.train(dataset, kind="linear")  # the trainer is free again
    assert [service.ask(job, [HOME]).status_code for job in (running, waiting)] == [404, 404]
    assert service.history(running)
    assert service.cancel(model).status_code == 409


def test_a_job_can_be_deleted_once_it_has_ended_and_its_version_stays_whole(service, dataset):
    job, running = service.train(dataset, kind="linear", epochs=40), service.submit(dataset, **ENDLESS)
    assert ok(service.http.delete(f"/jobs/{running['id']}"), 409)["code"] == "job_not_ended"
    service.cancel(running)
    for each in (job, running):
        ok(service.http.delete(f"/jobs/{each['id']}"), 204)
        assert service.http.get(f"/jobs/{each['id']}/history").status_code == 404
    assert (service.price(job, HOME), service.version(job)["options"]) == (approx(HOME_PRICE), job["options"])
    assert service.train(dataset, model=job["model"], continue_from=1, epochs=5)["version"] == 2


@pytest.mark.parametrize(
    ("request_line", "route"),
    [("GET /jobs/JOB?wait=600", "/jobs/{id}"), ("POST /predict", "/predict")],
    ids=["wait", "explain"],
)
def test_work_for_a_caller_that_has_gone_stops(service, model, dataset, request_line, route):
    job, method = service.submit(dataset, **ENDLESS), request_line.split()[0]
    body = json.dumps({"model": model["model"], "instances": [HOME] * 200_000 * (method == "POST"), "explain": True})
    head = (
        f"{request_line.replace('JOB', job['id'])} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    before = service.metrics()
    with socket.create_connection(("127.0.0.1", service.port)) as connection:
        connection.sendall((head + body).encode())
        service.get("/healthz")
    until(lambda: (service.metrics() - before)["pricefit_requests_total", method, route, "400"])
    assert (service.metrics() - before)["pricefit_predictions_total", model["model"]] == 0
    service.cancel(job)


def test_only_the_trainer_has_tensorflow_and_all_listen_on_loopback(service, model):
    api = psutil.Process(service.process.pid)
    service.price(model, HOME)
    assert not has_tensorflow(api)
    assert sum(map(has_tensorflow, service.children())) == 1
    sockets = [each for process in (api, *service.children()) for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.lifecycle
def test_a_restart_keeps_versions_finishes_the_queue_and_refuses_what_is_damaged(tmp_path):
    with Service(tmp_path, max_queued_jobs=1) as service:
        broken = service.train(homes(), kind="linear")
        [shard] = tmp_path.rglob("*.data-0*")
        job = service.train(homes(), kind="linear")
        running = service.submit(homes(), **ENDLESS)
        until(lambda: service.job(running)["epoch"])
        queued = service.submit(homes(), kind="linear")
        assert ok(service.request(homes()), 429)["code"] == "queue_full"
        children = service.children()
        os.kill(service.process.pid, signal.SIGKILL)
        until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    shard.write_bytes(shard.read_bytes()[::-1])
    with Service(tmp_path) as service:
        assert service.price(job, HOME) == approx(HOME_PRICE)
        assert ok(service.ask(broken, [HOME]), 500)["code"] == "damaged_checkpoint"
        service.cancel(running)
        assert service.price(service.job(queued, wait=60), HOME) == approx(HOME_PRICE)
        children = service.children()
        service.process.terminate()
        assert service.process.wait(30) == 0
        until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"target": "prize"}, '"price"'),
        ({"target": "town", "kind": "linear"}, "logistic"),
        ({"kind": "logistic"}, "too many"),
        ({"features": ["garden"]}, "garden"),
        ({"features": ["price"]}, "target"),
        ({"exclude": ["sqft", "rooms", "town"]}, "No column"),
        ({"epoch": 5}, "epoch"),
        ({"epochs": 0}, "epochs"),
        ({"epochs": True}, "epochs"),
        ({"epochs": 10**9}, "MAX_EPOCHS"),
        ({"epochs": 10**7, "report_every": 1}, "report_every"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"model": "../up"}, "model"),
        ({"optimizer": "newton"}, "adam"),
        ({"optimizer": "direct", "learning_rate": 0.1}, "learning_rate"),
        ({"optimizer": "direct", "kind": "mlp"}, "direct"),
        ({"hidden_layers": [8]}, "mlp"),
        ({"kind": "mlp", "initial_weights": "zeros"}, "random"),
        ({"restarts": 2, "initial_weights": "zeros"}, "restarts"),
        ({"intercept": False, "initial_weights": {"(intercept)": 1}}, "intercept"),
        ({"kind": "linear", "initial_weights": {"sqtf": 1}}, '"sqft"'),
        ({"patience": 3, "validation": 0}, "patience"),
        ({"split_by": "town"}, "dates"),
    ],
    ids=str,
)
def test_a_bad_job_is_refused_before_it_is_queued(service, dataset, options, named):
    newest = service.get("/jobs", limit=1)
    assert named in ok(service.request(dataset, **options), 422)["error"]
    assert service.get("/jobs", limit=1) == newest
