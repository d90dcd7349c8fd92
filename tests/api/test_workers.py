import psutil
import pytest
from pytest import approx
from tests.harness import Service, ok, pricefit, until
from tests.sales import HOME, HOME_PRICE, homes

pytestmark = pytest.mark.lifecycle


def client_of(service, worker):
    """A client whose one connection that worker holds."""

    def connected():
        client = service.client()
        port = client.get("/healthz").extensions["network_stream"].get_extra_info("client_addr")[1]
        return any(each.raddr and each.raddr.port == port for each in worker.net_connections()) and client

    [other] = {*service.api_workers()} - {worker}
    other.suspend()
    try:
        return until(connected)
    finally:
        other.resume()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("store"), workers=2) as running:
        for factor in (1, 2):
            running.train(homes() | {"price": homes()["price"] * factor}, kind="linear", model="default", promote=True)
        yield running


@pytest.fixture
def clients(pair):
    return [client_of(pair, worker) for worker in pair.api_workers()]


def test_metrics_are_summed_over_the_workers(pair, clients):
    for client, rows in zip(clients, (3, 4), strict=True):
        ok(client.post("/predict", json={"instances": [HOME | {"town": "Dale"}] * rows}))
    total = 'pricefit_prediction_warnings_total{code="unseen_category",model="default"} 7.0'
    until(lambda: all(total in client.get("/metrics").text for client in clients))


def test_a_promotion_and_a_deletion_reach_every_worker_with_no_failed_request(clients):
    def served(client):
        reply = ok(client.post("/predict", json={"instances": [HOME]}))
        assert reply["predictions"][0]["value"] == approx(HOME_PRICE * reply["version"])
        return reply["version"]

    for version in (1, 2, 1):
        ok(clients[0].put("/models/default/live", json={"version": version}))
        until(lambda version=version: {*map(served, clients)} == {version})
    second = {"instances": [HOME], "version": 2}
    ok(clients[1].post("/predict", json=second))
    ok(clients[0].delete("/models/default/versions/2"), 204)
    until(lambda: {*map(served, clients)} == {1} and clients[1].post("/predict", json=second).status_code == 404)


def test_a_second_service_is_refused_the_store(pair):
    result = pricefit("serve", "--store", pair.store)
    assert (result.returncode, "Another pricefit" in result.stderr) == (1, True)
    assert pair.train(homes(), kind="linear")
    assert len(pair.trainers()) == 1


def test_no_worker_outlives_the_first_process(tmp_path):
    with Service(tmp_path, workers=2) as service:
        assert until(service.api_workers)
        psutil.Process(service.process.pid).kill()
        until(lambda: not service.survivors(), 30)
