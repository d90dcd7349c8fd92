import json
import logging

from tests.harness import API_KEY, PREDICT_KEY, log_lines, ok, to_csv, until
from tests.sales import HOME, homes

from pricefit.logs import JsonLines


def test_metrics_count_rows_and_their_warnings_by_every_route(service, dataset):
    job, strange = service.train(dataset, kind="linear"), HOME | {"town": "Dale"}
    name, before = job["model"], service.metrics()
    service.predict(job, [HOME, strange, HOME | {"sqft": 99_000}])
    ok(service.http.post(f"/v1/models/{name}:predict", json={"instances": [strange]}))
    service.http.post(f"/predict/file?model={name}", content=to_csv({key: [strange[key]] * 2 for key in strange}))
    service.http.get("/jobs/unknown")
    added = service.metrics() - before
    assert added["pricefit_predictions_total", name] == 6
    assert added["pricefit_prediction_warnings_total", "unseen_category", name] == 4
    assert added["pricefit_prediction_warnings_total", "out_of_range", name] == 1
    assert added["pricefit_requests_total", "GET", "/jobs/{id}", "404"] == 1
    assert added["pricefit_request_duration_seconds_bucket", "+Inf", "/predict"] == 1
    jobs = service.get("/jobs", limit=10_000)["jobs"]
    assert before["pricefit_jobs", "succeeded"] == sum(job["status"] == "succeeded" for job in jobs)


def test_a_request_keeps_its_id_or_is_given_one(service):
    def id_for(given):
        return service.http.get("/healthz", headers={"X-Request-ID": given}).headers["x-request-id"]

    assert id_for("from-the.proxy") == "from-the.proxy"
    assert len({id_for("a b"), id_for("a b"), "a b"}) == 3


def test_the_log_has_request_ids_and_neither_keys_nor_data(guarded):
    log = guarded.log
    job = guarded.train(homes() | {"secret column": ["secret a", "secret b"] * 150}, kind="linear", model="secret")
    priced = guarded.ask(job, [HOME | {"secret column": "secret c"}])
    refused = guarded.ask(job, [HOME | {"secret column": "secret c", "sqft": "secret"}])
    stranger = guarded.client("secret-three").get("/models/secret?secret=1")
    until(lambda: any(line.get("request_id") == stranger.headers["x-request-id"] for line in log_lines(log)))
    requests = {line.get("request_id"): (line.get("route"), line.get("status")) for line in log_lines(log)}
    assert requests[refused.headers["x-request-id"]] == ("/predict", 422)
    assert (priced.status_code, priced.headers["x-request-id"] in requests) == (200, False)
    assert requests[stranger.headers["x-request-id"]][1] == 401
    assert [word for word in ("secret", API_KEY, PREDICT_KEY) if word in log.read_text()] == []
    assert len(log.read_text().splitlines()) == len(log_lines(log)) + 1  # the one that says where it serves


def test_an_exception_is_logged_by_its_type_and_place_alone():
    try:
        float("12 " + "Elm Street")
    except ValueError as fault:
        line = JsonLines().format(logging.makeLogRecord({"exc_info": (ValueError, fault, None)}))
    assert json.loads(line)["exception"]["type"] == "ValueError"
    assert ("test_monitor.py" in line, "Elm" in line) == (True, False)
