"""A program that follows a remedy as docs/api.md says gets what the message promised."""

from tests.harness import codes, ok, path_of
from tests.sales import homes


def test_a_notes_remedy_is_the_query_that_reads_the_table_the_other_way(service):
    dataset = service.upload({"Order": range(1, 301)} | homes())
    [note] = dataset["notes"]
    assert note["message"] == f"{note['remedy']['finding']} If that is wrong, set types=Order:number"
    assert note["remedy"]["action"] == "reread"
    again = ok(service.http.post(f"/datasets/{dataset['id']}/reread", params=note["remedy"]["options"]), 201)
    assert [table["columns"][0]["type"] for table in (dataset, again)] == ["id", "number"]


def test_an_errors_remedy_mends_it(service, model):
    dataset = service.upload(homes(50, seed=1), types="rooms:category")
    evaluate = f"{path_of(model)}/evaluate"
    remedy = ok(service.http.post(evaluate, json={"dataset": dataset["id"]}), 422)["remedy"]
    again = ok(service.http.post(f"/datasets/{dataset['id']}/reread", params=remedy["options"]), 201)
    assert ok(service.http.post(evaluate, json={"dataset": again["id"]}))["verdict"] == "holds"


def test_a_failed_jobs_request_is_what_was_sent_and_trains_with_its_remedy(service, dataset):
    sent = {"dataset": dataset["id"], "target": "PRICE", "model": "remedied", "kind": "linear", "learning_rate": 50}
    job = ok(service.http.post("/jobs?wait=100", json=sent), 202)
    assert (job["code"], job["request"], job["remedy"]["action"]) == ("diverged", sent, "train")
    again = ok(service.http.post("/jobs?wait=100", json=job["request"] | job["remedy"]["options"]), 202)
    assert (again["status"], codes(again)) == ("succeeded", [])


def test_the_schema_ranks_the_fields_and_says_which_have_blanks_and_which_is_the_time(service):
    rows = range(60)
    table = {
        "sold": [f"2024-{1 + n % 12:02}-15" for n in rows],
        "area": [100 + n for n in rows],
        "garage": [["attached", "detached", "", "", ""][n % 5] for n in rows],
        "price": [f"€{1_000 * (100 + n) + 5_000 * (n % 5 < 2)}" for n in rows],
    }
    schema = service.get(f"/models/{service.train(table, kind='linear')['model']}/schema")
    assert (schema["time"], schema["currency"]) == ("sold", "€")
    ranked = sorted(schema["fields"], key=lambda field: -field["importance"])
    assert [(each["name"], each["has_blanks"]) for each in ranked] == [
        ("area", False),
        ("garage", True),
        ("sold", False),
    ]


def test_one_remedy_leaves_out_many_leaks(service):
    table = homes(noise=20_000)
    fees = {f"fee {n}": table["price"] * n / 100 for n in range(1, 8)}
    job = service.train(table | fees, kind="linear")
    [leak] = [note for note in job["warnings"] if note["code"] == "possible_leak"]
    assert leak["remedy"]["options"] == {"exclude": [*fees]}


def test_a_table_with_only_an_identifier_is_offered_that_column(service):
    dataset = service.upload({"id": range(1, 301), "price": homes()["price"]})
    remedy = ok(service.request(dataset, kind="linear"), 422)["remedy"]
    again = ok(service.http.post(f"/datasets/{dataset['id']}/reread", params=remedy["options"]), 201)
    assert service.train(again, kind="linear")["options"]["features"] == ["id"]
