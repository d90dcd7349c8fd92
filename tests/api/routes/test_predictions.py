import csv
import io
import json

import numpy as np
import pytest
from pytest import approx
from tests.harness import codes, ok, to_csv
from tests.sales import HOME, HOME_PRICE, homes


def test_the_reply_names_its_version_and_keeps_the_rows_order(service, model):
    table = homes(count=500, seed=9)
    rows = [
        dict(zip(table, row, strict=True)) for row in zip(*(cells.tolist() for cells in table.values()), strict=True)
    ]
    reply = ok(service.ask(model, rows))
    assert (reply["model"], reply["version"]) == (model["model"], 1)
    assert [each["value"] for each in reply["predictions"]] == approx(table["price"])


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain", None])
def test_the_body_is_json_whatever_its_label(service, model, content_type):
    request = json.dumps({"model": model["model"], "instances": [HOME]})
    reply = service.http.post(
        "/predict", content=request, headers={"Content-Type": content_type} if content_type else {}
    )
    assert ok(reply)["predictions"][0]["value"] == approx(HOME_PRICE)


@pytest.mark.parametrize(
    "row",
    [
        {"town": "Brook", "rooms": 4.0, "sqft": 1400},
        {"SQFT": "1,400", " Rooms": "4", "town": " brook"},
        HOME | {"price": "anything"},
    ],
)
def test_a_row_may_be_written_as_a_form_or_the_table_has_it(service, model, row):
    [prediction] = service.predict(model, [row])
    assert (prediction["value"], prediction["warnings"]) == (approx(HOME_PRICE), [])


@pytest.mark.parametrize(
    ("row", "code", "named"),
    [
        ({"sqtf": 1400, "town": "Brook"}, "unknown_field", '"sqft"'),
        ({"price": 1}, "missing_field", '"rooms"'),
        (HOME | {"SqFt": 2}, "duplicate_field", '"sqft"'),
        (HOME | {"sqft": "roomy"}, "invalid_value", '"roomy"'),
        (HOME | {"sqft": "nan1"}, "invalid_value", '"sqft"'),
        (HOME | {"sqft": True}, "invalid_value", "true"),
        (HOME | {"sqft": [1]}, "invalid_value", "[1]"),
        (HOME | {"town": {}}, "invalid_value", '"town"'),
        (HOME | {"sqft": 1e308}, "not_finite", "finite"),
        ([1400, 4, "Brook"], "invalid_row", "object"),
        (None, "invalid_row", "object"),
    ],
)
def test_a_bad_row_is_named(service, model, row, code, named):
    error = ok(service.ask(model, [HOME, row]), 422)
    assert (error["code"], error["row"]) == (code, 1)
    assert named in error["error"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("", 400),
        ('{"instances": [{"sqft": NaN}]}', 400),
        ("[" * 100_000, 400),
        ("[]", 422),
        ('{"instances": []}', 422),
        ('{"instances": [{}], "modle": "x"}', 422),
        ('{"instances": [{}], "model": "nobody"}', 404),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_is_the_clients_error(service, body, status):
    assert ok(service.http.post("/predict", content=body), status).keys() >= {"error", "code"}


def test_an_unseen_level_is_priced_from_the_other_facts(service, model):
    towns = homes()["town"]
    average = 25_000 * np.mean(towns == "Brook") - 10_000 * np.mean(towns == "Cliff")
    for town, code in [("Dale", "unseen_category"), ("", "missing_value")]:
        [prediction] = service.predict(model, [HOME | {"town": town}])
        assert (prediction["value"], codes(prediction)) == (approx(HOME_PRICE - 25_000 + average, abs=4_000), [code])


def test_a_missing_number_is_unknown_and_only_its_row_is_flagged(service, model):
    whole, gapped = service.predict(model, [HOME, HOME | {"sqft": None}])
    usual = homes()["sqft"][homes()["rooms"] == 4].mean()
    assert gapped["value"] == approx(HOME_PRICE + 120 * (usual - 1400), rel=0.04)
    assert (codes(whole), codes(gapped), gapped["warnings"][0]["column"]) == ([], ["missing_value"], "sqft")


def test_a_gap_that_was_common_in_training_is_priced_as_those_rows_were(service):
    pool = [None if i % 3 == 0 else i for i in range(90)]
    job = service.train({"pool": pool, "price": [7 if size is None else 100 + size for size in pool]}, kind="linear")
    assert [service.price(job, {"pool": size}) for size in (None, 10)] == approx([7, 110])


def test_a_missing_date_is_the_latest(service):
    job = service.train({"sold": [f"2026-03-{day:02}" for day in range(1, 21)], "price": range(1, 21)}, kind="linear")
    assert [service.price(job, {"sold": day}) for day in ("5 March 2026", None)] == approx([5, 20])


@pytest.mark.parametrize(("sqft", "expected"), [(3_600, []), (35_000, ["out_of_range"]), (0, ["out_of_range"])])
def test_only_a_number_well_outside_the_range_is_flagged(service, model, sqft, expected):
    assert codes(service.predict(model, [HOME | {"sqft": sqft}])[0]) == expected


def test_cells_are_read_by_their_columns_rules(service):
    table = "size;zip;price\n" + "".join(
        f"{s},5 m²;0{2134 + s % 2};{(s + 0.5) * 2 + s % 2:.0f}\n" for s in range(40, 80)
    )
    job = service.train(table, kind="linear")
    assert service.price(job, {"size": "50,25 m²", "zip": 2135}) == approx(101.5)


def priced(service, model, table, status=200, **options):
    options["model"] = model["model"]
    reply = service.http.post("/predict/file", params=options, files={"file": ("new.csv", table)})
    assert reply.status_code == status, reply.text
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig")))), reply


def test_a_file_comes_back_with_prices(service, model):
    table = homes(count=30_000, seed=3) | {"remark": ["mine"] * 30_000}
    rows, _ = priced(service, model, to_csv(table))
    assert list(rows[0]) == [*table, "predicted", "low", "high", "warnings"]
    assert np.allclose([float(row["predicted"]) for row in rows], table["price"])


def test_a_files_bad_row_says_why_and_spoils_no_other(service, model):
    rows, reply = priced(service, model, "Offers\n\nSqFt;rooms;town\n1400;4;Brook\nroomy;4;Brook\n1400;4;=1+1\n")
    assert float(rows[0]["predicted"]) == approx(HOME_PRICE)
    assert (rows[1]["predicted"], rows[1]["warnings"]) == ("", 'invalid_value: Field "sqft": "roomy" is not a number.')
    assert rows[2]["town"] == "'=1+1"
    assert rows[2]["warnings"].startswith("unseen_category")
    assert "Offers" in str(json.loads(reply.headers["Pricefit-Notes"]))


def test_a_column_that_a_file_lacks_is_unknown_but_it_needs_one_feature(service, model):
    reply = service.http.post(
        "/predict/file", params={"model": model["model"], "explain": True}, content="sqft,town\n1400,Brook\n"
    )
    [row] = csv.DictReader(reply.content.decode("utf-8-sig").splitlines())
    [expected] = service.predict(model, [{"sqft": 1400, "town": "Brook"}], explain=True)
    assert (float(row["predicted"]), row["warnings"].split(":")[0]) == (approx(expected["value"]), "fields_left_out")
    assert {name: float(row[f"{name}_contribution"]) for name in ("sqft", "town")} == approx(expected["contributions"])
    assert '"rooms"' in json.loads(reply.headers["Pricefit-Notes"])[0]["message"]
    assert priced(service, model, "size,place\n1400,Brook\n", 422)[1].json()["code"] == "missing_field"


def test_strict_refuses_a_file_that_lacks_a_column_and_prices_no_doubtful_row(service, model):
    refusal = priced(service, model, "sqft,town\n1400,Brook\n", 422, strict=True)[1].json()
    assert (refusal["code"], refusal["field"]) == ("missing_field", "rooms")
    (good, doubtful), _ = priced(service, model, "sqft,rooms,town\n1400,4,Brook\n1400,4,Mars\n", strict=True)
    assert float(good["predicted"]) == approx(HOME_PRICE)
    assert (doubtful["predicted"], doubtful["warnings"].split(":")[0]) == ("", "unseen_category")
