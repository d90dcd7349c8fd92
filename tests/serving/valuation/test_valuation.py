"""Comparable sales, reports, the market, staleness and the choice of rows, through HTTP."""

from itertools import product

import numpy as np
import pytest
from pytest import approx
from tests.harness import API_KEY, PREDICT_KEY, ok, path_of
from tests.sales import DATED_HOME, HOME, HOME_PRICE, dated_homes, homes, rows_of


def comparables(service, job, instance, **options):
    return service.http.post(f"{path_of(job)}/comparables", json={"instance": instance, **options})


def evaluated(service, job, table, **options):
    return ok(service.http.post(f"{path_of(job)}/evaluate", json={"dataset": service.upload(table)["id"], **options}))


@pytest.fixture(scope="module")
def dated(service):
    """Prices rise 10% a year, while the homes that sell get smaller."""
    table, days = dated_homes(1_095), np.arange(1_095)
    table["sqft"], shrunk = (table["sqft"] * 0.9996**days).round(), 0.9996**days
    table["price"] = (table["price"] * shrunk * 1.1 ** (days / 365)).round()
    return service.train(table, validation=0.3)


def test_an_exact_lines_comparables_are_near_and_adjust_to_its_price(service, model):
    found = ok(comparables(service, model, HOME, count=3))["comparables"]
    assert [sale["adjusted_price"] for sale in found] == approx([HOME_PRICE] * 3)
    for sale in found:
        row = sale["row"]
        assert (row["town"], row["sqft"], sale["price"]) == ("Brook", approx(1_400, abs=200), row["price"])
        terms = {"sqft": 120 * (1_400 - row["sqft"]), "rooms": 8_000 * (4 - row["rooms"]), "town": 0}
        assert sale["adjustments"] == approx(terms, abs=1e-6)


def test_from_a_few_facts_only_those_and_the_time_are_adjusted(service, dated):
    found = ok(comparables(service, dated, {"town": "Brook", "sqft": 1_500}, count=20))["comparables"]
    assert {name for sale in found for name in sale["adjustments"]} == {"town", "sqft", "sold"}
    assert np.median([sale["adjusted_price"] for sale in found]) == approx(200 * 1_500 * 1.1**3, rel=0.08)


def test_a_name_never_seen_finds_the_sales_that_share_its_words(service):
    names = [f"{make} {model} trim{trim}" for make in ("Alda", "Borg") for model in "ABCDE" for trim in range(6)]
    job = service.train({"name": names, "price": np.arange(60) + 100}, kind="linear")
    found = ok(comparables(service, job, {"name": "borg C special"}))["comparables"]
    assert {sale["row"]["name"][:6] for sale in found} == {"Borg C"}


def test_comparables_match_the_item_in_a_column_that_is_one_or_blank(service):
    table, has_pool = homes(200, noise=1_000), np.arange(200) % 2 == 0
    table |= {"pool": [1 if each else None for each in has_pool], "price": table["price"] + 150_000 * has_pool}
    job = service.train(table, kind="linear")
    for pool in (1, None):
        found = ok(comparables(service, job, HOME | {"pool": pool}))["comparables"]
        assert {sale["row"]["pool"] for sale in found} == {pool}


def test_what_needs_the_table_says_when_it_is_gone(service):
    job = service.train(table := service.upload(homes(noise=5_000)), kind="linear")
    ok(comparables(service, job, HOME))
    ok(service.http.delete(f"/datasets/{table['id']}"), 204)
    paths = [f"{path_of(job)}/report?by=town", f"/jobs/{job['id']}/set_aside"]
    assert {ok(reply, 409)["code"] for reply in [comparables(service, job, HOME), *map(service.http.get, paths)]} == {
        "dataset_gone"
    }
    assert len(service.get(f"{path_of(job)}/report")["groups"]) == 10


def test_the_predict_key_gets_no_sales_and_only_so_many_sets_of_fields(guarded):
    labels = np.random.default_rng(0).choice(["a", "b"], (4, 40))
    job = guarded.train(dict(zip("wxyz", labels, strict=True)) | {"price": np.arange(40)}, kind="linear")
    rows = [dict(zip("wxyz", cells, strict=True)) for cells in product(["a", None, "new"], repeat=4)][:34]
    public = guarded.client(PREDICT_KEY)
    paths = [f"{path_of(job)}/{each}" for each in ("report", "index", "checkpoint", "saved_model")]
    refused = [*map(public.get, paths), public.post(f"{path_of(job)}/comparables", json={"instance": rows[0]})]
    assert {reply.status_code for reply in refused} == {403}
    assert ok(public.post("/predict", json={"model": job["model"], "instances": rows[:3]}))["predictions"][2]["low"]
    assert "32" in ok(public.post("/predict", json={"model": job["model"], "instances": rows}), 403)["error"]
    ok(guarded.client(API_KEY).post("/predict", json={"model": job["model"], "instances": rows}))


def test_the_report_flags_the_group_that_is_undervalued_if_it_has_rows_enough(service):
    table = homes(1_000, noise=5_000)
    view = np.select([np.arange(1_000) < 60, np.arange(1_000) < 70], ["sea", "lake"], "none")
    job = service.train(
        table | {"view": view, "price": table["price"] * np.where(view == "none", 1, 1.4)},
        kind="linear",
        exclude=["view"],
    )
    groups = service.get(f"{path_of(job)}/report", by="View")["groups"]
    assert [(each["name"], each["metrics"]["rows"]) for each in groups] == [("none", 930), ("sea", 60), ("lake", 10)]
    assert [[flag["code"] for flag in each["flags"]] for each in groups] == [[], ["median_ratio"], []]
    assert groups[1]["metrics"]["median_ratio"] == approx(1.028 / 1.4, abs=0.02)
    assert groups[1]["metrics"]["coverage"] < 0.5 < groups[0]["metrics"]["coverage"]
    assert ok(service.http.get(f"{path_of(job)}/report", params={"by": "veiw"}), 422)["column"] == "veiw"


@pytest.mark.parametrize(("by", "count", "first"), [("sold", 36, "2024-01"), ("sqft", 10, " to "), (None, 10, " to ")])
def test_a_reports_groups_hold_each_held_out_row_once(service, dated, by, count, first):
    groups = service.get(f"{path_of(dated)}/report", **({"by": by} if by else {}))["groups"]
    assert (len(groups), first in groups[0]["name"]) == (count, True)
    whole = service.version(dated)["metrics"]
    assert sum(each["metrics"]["rows"] for each in groups) == whole["rows"]
    assert sum(each["metrics"]["rows"] * each["metrics"]["mae"] for each in groups) == approx(
        whole["rows"] * whole["mae"]
    )
    assert whole["coverage"] == approx(0.9, abs=0.03)


def test_the_index_follows_the_market_and_not_the_mix(service, dated, model):
    index = {each["period"]: each["value"] for each in service.get(f"{path_of(dated)}/index")["index"]}
    assert (index["2026-07"] / index["2024-07"], index["2026-12"]) == (approx(1.21, abs=0.04), 1)
    assert ok(service.http.get(f"{path_of(model)}/index"), 422)["code"] == "no_time_column"


@pytest.mark.parametrize(
    ("count", "rise", "verdict"), [(150, 1, "holds"), (150, 1.25, "stale"), (10, 2, "too_few_rows")]
)
def test_new_sales_tell_whether_a_version_still_holds(service, count, rise, verdict):
    job, later = service.train(dated_homes(), kind="linear"), dated_homes(count, seed=3, first_day=400)
    reply = evaluated(service, job, later | {"price": later["price"] * rise}, by="town")
    assert (reply["verdict"], reply["metrics"]["coverage"] > 0.8) == (verdict, rise == 1)
    assert {each["name"]: each["metrics"]["rows"] for each in reply["groups"]} == {
        town: np.sum(later["town"] == town) for town in ("Aston", "Brook")
    }


def test_new_sales_are_judged_under_the_versions_where_but_for_its_dates(service):
    def with_gifts(table):
        is_gift = np.arange(len(table["price"])) % 2 == 0
        return table | {"terms": np.where(is_gift, "family", "market"), "price": table["price"] / (1 + is_gift)}

    where = {"terms": {"not_in": ["family"]}, "sold": {"max": "2024-12-01"}}
    job = service.train(with_gifts(dated_homes()), kind="linear", where=where, exclude=["terms"])
    reply = evaluated(service, job, with_gifts(dated_homes(100, seed=3, first_day=400)))
    assert (reply["verdict"], reply["metrics"]["rows"]) == ("holds", 50)
    assert reply["message"].endswith("where: 50.")


def test_where_chooses_the_rows_and_the_rest_are_listed_with_their_reasons(service):
    table = dated_homes(80)
    terms = np.where(np.arange(80) % 4 == 0, "Family", "market")
    prices = [*np.where(terms == "Family", table["price"] / 2, table["price"])]
    prices[1:3] = 1, None
    where = {"Terms": {"not_in": ["family"]}, "sold": {"max": "1 March 2024"}, "town": {"in": ["aston", "Brook"]}}
    job = service.train(table | {"terms": terms, "price": prices}, where=where, exclude=["terms"])
    listed = service.get(f"/jobs/{job['id']}/set_aside")["set_aside"]
    expected = {row: "where" for row in range(80) if row % 4 == 0 or row > 60} | {1: "outlier", 2: "missing_target"}
    assert {each["row"]: each["reason"] for each in listed} == expected
    assert (listed[1]["values"]["price"], service.version(job)["rows"]) == (1, 80 - len(expected))
    [latest] = service.predict(job, [DATED_HOME | {"sold": None}])
    assert (latest["value"], latest["as_of"]) == (approx(300_000, rel=0.2), "2024-02-29")
    assert service.get(f"/jobs/{job['id']}/set_aside", offset=2, limit=1)["set_aside"] == listed[2:3]


@pytest.mark.parametrize(
    ("options", "column"),
    [
        ({"where": {"twon": {"in": ["Aston"]}}}, "twon"),
        ({"where": {"town": {"in": ["Astn"]}}}, "town"),
        ({"where": {"town": {"min": "B"}}}, "town"),
        ({"where": {"sqft": {"min": "large"}}}, "sqft"),
        ({"where": {"sqft": {"min": 1e6}}}, "sqft"),
        ({"increasing": ["town"]}, "town"),
        ({"increasing": ["sqft"], "decreasing": ["SQFT"]}, "sqft"),
        ({"increasing": ["sqft"], "kind": "mlp"}, "sqft"),
        ({"time": "rooms"}, "rooms"),
        ({"group_by": "deed"}, "deed"),
    ],
    ids=str,
)
def test_a_bad_option_is_refused_with_its_column(service, dataset, options, column):
    assert ok(service.request(dataset, **options), 422)["column"] == column


def test_one_bad_row_spoils_no_other_if_row_errors_are_asked_for(service, model):
    rows = [*rows_of(homes(5)), HOME | {"sqft": "big"}, HOME | {"sqft": 1e308}, {"sqtf": 1}, 7, HOME]
    found = service.predict(model, rows, row_errors=True)
    assert [each["value"] for each in found] == approx([*homes(5)["price"], None, None, None, None, HOME_PRICE])
    assert [each["error"]["code"] for each in found[5:9]] == [
        "invalid_value",
        "not_finite",
        "unknown_field",
        "invalid_row",
    ]
    assert found[5]["error"]["field"] == "sqft"
