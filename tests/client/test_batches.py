import pytest
from pytest import approx
from tests.harness import PREDICT_KEY
from tests.sales import HOME, HOME_PRICE, homes, rows_of

from pricefit.client import Client
from pricefit.errors import InvalidError


def test_more_rows_than_the_predict_key_may_send_at_once_are_priced_in_order(guarded):
    table = homes(2_500, seed=1)
    with Client(guarded.url, PREDICT_KEY) as client:
        assert [each.value for each in client.predict(rows_of(table))] == approx(table["price"])


def test_long_rows_go_in_smaller_batches(client, model):
    sizes = []
    client._transport.http.event_hooks["request"].append(lambda request: sizes.append(len(request.content)))
    predictions = client.predict([HOME | {"price": "x" * 30_000}] * 100, model["model"])
    assert [each.value for each in predictions] == approx([HOME_PRICE] * 100)
    assert max(sizes) < 2 * 2**20 < sum(sizes)  # the predict key's default limit


def test_an_error_counts_rows_from_the_first_batch(client, model):
    with pytest.raises(InvalidError, match='row 1002: "large"') as raised:
        client.predict([HOME] * 1_002 + [HOME | {"sqft": "large"}], model["model"])
    assert raised.value.details["row"] == 1_002


def test_one_version_prices_every_batch_though_another_goes_live(service, client):
    job = service.train({"x": [1, 2, 4], "price": [2, 4, 8]}, kind="linear")
    service.train({"x": [1, 2, 4], "price": [3, 6, 12]}, kind="linear", model=job["model"], promote=False)
    hooks = client._transport.http.event_hooks["response"]
    hooks.append(lambda _: service.http.put(f"/models/{job['model']}/live", json={"version": 2}))
    assert [each.value for each in client.predict([{"x": 1}] * 1_001, job["model"])] == approx([2] * 1_001)
    assert service.price(job, {"x": 1}) == approx(3)
