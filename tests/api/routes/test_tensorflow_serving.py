import json

import pytest
from google.protobuf.json_format import ParseDict
from pytest import approx
from tests.harness import PREDICT_KEY, SHOP, ok
from tests.sales import HOME, HOME_PRICE, homes

COLUMNS = {name: [value] for name, value in HOME.items()}


def ask(service, job, request, version=""):
    return service.http.post(f"/v1/models/{job['model']}{version}:predict", content=json.dumps(request))


@pytest.mark.parametrize("count", [1, 1_000, 10_000])
def test_rows_and_columns_get_the_true_prices(service, model, count):
    table = {name: column.tolist() for name, column in homes(count, seed=1).items()}
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    assert ok(ask(service, model, {"instances": rows})) == {"predictions": approx(table["price"]), "warnings": []}
    assert ok(ask(service, model, {"inputs": table})) == {"outputs": approx(table["price"]), "warnings": []}


def test_strict_refuses_a_row_that_leaves_a_field_out(service, model):
    reply = ask(service, model, {"instances": [HOME, {"sqft": 1400, "town": "Brook"}], "strict": True})
    assert (reply.is_client_error, reply.json()["code"], reply.json()["row"]) == (True, "missing_field", 1)
    assert ok(ask(service, model, {"instances": [HOME], "strict": True}))["predictions"] == approx([HOME_PRICE])


def test_columns_are_read_as_the_tables_were(service, model):
    inputs = {" SQFT": ["1,400", 1400], "Rooms": [4, "4"], "town": [" brook", "Brook"]}
    reply = ask(service, model, {"signature_name": "serving_default", "inputs": inputs})
    assert ok(reply)["outputs"] == approx([HOME_PRICE] * 2)


@pytest.mark.parametrize(
    "request_",
    [
        {"instances": [[1650], [900]], "context": {}},
        {"instances": [{"x": [1650]}, {"x": [900]}]},
        {"inputs": [[1650], [900]]},
        {"inputs": {"x": [[1650], [900]]}},
    ],
    ids=str,
)
def test_a_value_may_have_the_shape_of_one_and_other_keys_are_ignored(service, request_):
    reply = ok(ask(service, service.train({"x": [1, 2, 4], "price": [2, 4, 8]}, kind="linear"), request_))
    assert reply.get("predictions", reply.get("outputs")) == approx([3300, 1800])


def test_a_date_column_takes_dates(service):
    days = range(1, 29)
    job = service.train({"sold": [f"2024-02-{day:02}" for day in days], "price": [10 * d for d in days]}, kind="linear")
    assert ok(ask(service, job, {"inputs": {"sold": ["2024-02-07"]}}))["outputs"] == approx([70])
    assert ok(ask(service, job, {"inputs": {"sold": [7]}}), 400)["code"] == "invalid_value"


def test_warnings_name_their_rows(service, model):
    rows = [HOME, HOME | {"town": "Dale"}, HOME | {"sqft": None}, HOME | {"rooms": 90}]
    expected = [(1, "unseen_category", "town"), (2, "missing_value", "sqft"), (3, "out_of_range", "rooms")]
    prices = [each["value"] for each in service.predict(model, rows)]
    columns = {name: [row[name] for row in rows] for name in HOME}
    for request, key in [({"instances": rows}, "predictions"), ({"inputs": columns}, "outputs")]:
        reply = ok(ask(service, model, request))
        assert [(note["row"], note["code"], note["column"]) for note in reply["warnings"]] == expected
        assert reply[key] == approx(prices)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ([], "JSON object"),
        ({}, "either"),
        ({"instances": [HOME], "inputs": COLUMNS}, "either"),
        ({"instances": []}, "one row or more"),
        ({"instances": HOME}, "instances"),
        ({"instances": [[1400, 4, "Brook"]]}, "by name"),
        ({"instances": [HOME], "signature_name": "other"}, "signature_name"),
        ({"inputs": {}}, "inputs"),
        ({"inputs": 5}, "inputs"),
        ({"inputs": [1400]}, "by name"),
        ({"inputs": HOME}, '"sqft" must be a list'),
        ({"inputs": COLUMNS | {"rooms": [4, 5]}}, '"rooms" has 2 rows'),
        ({"inputs": COLUMNS | {"sqfy": [1]}}, 'Did you mean "sqft"'),
        ({"inputs": {"price": [1400]}}, "none of the model's fields"),
        ({"inputs": COLUMNS | {"rooms": [True]}}, '"true" is not a number'),
        ({"inputs": COLUMNS | {"rooms": [[4, 5]]}}, "not a single value"),
        ({"inputs": COLUMNS | {"town": [[["Brook"]]]}}, "not a single value"),
        ({"inputs": COLUMNS | {"sqft": [1e308]}}, "not finite"),
        ({"inputs": COLUMNS | {"sqft": [float("nan")]}}, "not JSON"),
    ],
    ids=str,
)
def test_invalid_content_is_a_400_that_names_its_cause(service, model, request_, cause):
    assert cause in ok(ask(service, model, request_), 400)["error"]


@pytest.mark.parametrize(("version", "status"), [("0", 400), ("first", 400), ("9", 404), ("2000000000", 404)])
def test_a_version_must_exist(service, model, version, status):
    assert ok(ask(service, model, {"inputs": COLUMNS}, f"/versions/{version}"), status)["error"]
    assert ok(service.http.get(f"/v1/models/{model['model']}/versions/{version}"), status)["error"]


def test_the_live_version_answers_unless_another_is_named(service):
    job = service.train({"x": [1, 2, 4], "price": [2, 4, 8]}, kind="linear")
    service.train({"x": [1, 2, 4], "price": [3, 6, 12]}, kind="linear", model=job["model"], promote=False)
    assert ok(ask(service, job, {"instances": [2, 3]}))["predictions"] == approx([4, 6])
    assert ok(ask(service, job, {"inputs": [2, 3]}, "/versions/2"))["outputs"] == approx([6, 9])
    listed = service.get(f"/v1/models/{job['model']}")["model_version_status"]
    assert [(each["version"], each["state"]) for each in listed] == [("1", "AVAILABLE"), ("2", "AVAILABLE")]


def test_a_classifier_answers_with_labels(service):
    job = service.train({"x": list(range(40)), "size": ["small"] * 20 + ["large"] * 20}, "size")
    assert ok(ask(service, job, {"inputs": {"x": [2, 37]}}))["outputs"] == ["small", "large"]


def test_metadata_is_one_of_tensorflows_own_signatures(service, model, tensorflow):
    reply = service.get(f"/v1/models/{model['model']}/versions/1/metadata")
    described = reply["metadata"]["signature_def"]["signature_def"]["serving_default"]
    signature = ParseDict(described, tensorflow.compat.v1.MetaGraphDef().signature_def["any"])
    types = {name: tensorflow.as_dtype(tensor.dtype).name for name, tensor in signature.inputs.items()}
    assert types == {"sqft": "float64", "rooms": "float64", "town": "string"}
    assert [each.size for each in signature.outputs["price"].tensor_shape.dim] == [-1]
    assert reply["model_spec"] == {"name": model["model"], "version": "1", "signature_name": ""}


def test_the_predict_key_has_the_same_limits_here(guarded):
    with guarded.client(PREDICT_KEY) as http:

        def post(path, rows):
            inputs = {name: cells * rows for name, cells in COLUMNS.items()}
            return http.post(f"/v1/models/default{path}:predict", json={"inputs": inputs}, headers={"Origin": SHOP})

        assert ok(post("", 1000))["outputs"][-1] == approx(HOME_PRICE)
        assert post("", 1).headers["access-control-allow-origin"] == SHOP
        assert (post("", 1001).status_code, post("/versions/1", 1).status_code) == (403, 403)
        assert http.get("/v1/models/default/versions/1/metadata").status_code == 403
        assert [each["version"] for each in ok(http.get("/v1/models/default"))["model_version_status"]] == ["2"]
