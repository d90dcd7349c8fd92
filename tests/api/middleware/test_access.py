import gzip
import re

import pytest
from pytest import approx
from tests.harness import PREDICT_KEY, SHOP, ok, routes_of
from tests.sales import HOME, HOME_PRICE, homes


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example:8000"},
        {"Origin": SHOP},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-For": "203.0.113.9"},
    ],
    ids=str,
)
def test_with_no_key_other_machines_and_pages_are_refused(service, headers):
    assert ok(service.http.get("/datasets", headers=headers), 403)["code"] == "forbidden"
    assert service.http.post("/predict", headers=headers).status_code == 403


def test_with_no_key_this_machine_and_its_own_pages_are_served(service):
    for headers in ({"Origin": service.url}, {"Host": "localhost:9"}, {"Host": "[::1]:9"}):
        assert service.http.get("/datasets", headers=headers).status_code == 200


def test_every_route_needs_the_right_key(guarded):
    routes = routes_of(guarded)
    assert len(routes) > 20
    for key, refusal in [(None, 401), ("wrong", 401), (PREDICT_KEY, 403)]:
        with guarded.client(key) as http:
            for method, path in routes:
                status = http.request(method, re.sub(r"{\w+}", "1", path)).status_code
                is_public = key == PREDICT_KEY and re.fullmatch(r"/predict|/models/{name}/schema|/v1/.*", path)
                if is_public or path in ("/healthz", "/readyz"):
                    assert status not in (401, 403), path
                else:
                    assert status == refusal, path


def test_the_predict_key_prices_a_thousand_rows_with_the_live_version(guarded):
    with guarded.client(PREDICT_KEY) as http:
        reply = http.post("/predict", json={"instances": [HOME] * 1000, "version": 2})
        assert ok(reply)["predictions"][-1]["value"] == approx(HOME_PRICE)
        assert http.post("/predict", json={"instances": [HOME] * 1001}).status_code == 403
        assert http.post("/predict", json={"instances": [HOME], "version": 1}).status_code == 403


def test_only_listed_pages_may_read_prices(guarded):
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization, content-type"}

    def allowed(method, path, origin):
        with guarded.client() as page:
            return page.request(method, path, headers={"Origin": origin, **asks}).headers.get(
                "access-control-allow-origin"
            )

    assert allowed("OPTIONS", "/predict", SHOP) == SHOP
    assert allowed("POST", "/predict", SHOP) == SHOP  # a page can read why it was refused
    assert allowed("OPTIONS", "/predict", "https://stranger.example") is None
    assert allowed("OPTIONS", "/datasets", SHOP) is None


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("/datasets", b"a,b\n" + b"1,2\n" * 20_000),
        ("/datasets", [b"a,b\n", b"1,2\n" * 20_000]),
        ("/datasets", gzip.compress(b"a,b\n" + b"1,2\n" * 20_000)),
        ("/datasets", b"a,b,c,d,e,f\n1,2,3,4,5,6\n"),
        ("/predict", b" " * 100_001),
        ("/predict", [b" " * 60_000] * 2),
        ("/jobs", b" " * (2**20 + 1)),
    ],
    ids=["upload", "chunked upload", "unpacked", "columns", "predict", "chunked predict", "options"],
)
def test_a_request_past_a_limit_is_refused(guarded, path, content):
    assert ok(guarded.http.post(path, content=content if isinstance(content, bytes) else iter(content)), 413)["error"]


def test_the_predict_key_cannot_read_a_rare_level(guarded):
    table = homes()
    guarded.train(table | {"town": ["Hermitage", *table["town"][1:]]}, kind="linear", model="rare")
    with guarded.client(PREDICT_KEY) as http:
        replies = [http.get(path) for path in ("/models/rare/schema", "/v1/models/rare/metadata")]
        replies.append(http.post("/predict", json={"model": "rare", "instances": [HOME | {"town": "Hermitag"}]}))
    assert [(reply.status_code, "Hermitage" in reply.text) for reply in replies] == [(200, False)] * 3


def test_the_predict_key_has_a_smaller_body_limit(guarded):
    body = {"instances": [HOME | {"town": "x" * 100}] * 600}
    assert "MAX_PUBLIC_BYTES" in ok(guarded.client(PREDICT_KEY).post("/predict", json=body), 413)["error"]
    ok(guarded.http.post("/predict", json=body))


def test_a_cell_has_a_longest_length(guarded):
    reply = guarded.http.post("/predict", json={"instances": [HOME | {"town": "x" * 40_000}]})
    assert "longer than 32,767" in ok(reply, 422)["error"]
