import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.harness import ok, to_csv
from tests.sales import homes


def new_key():
    return {"Idempotency-Key": uuid.uuid4().hex}


def test_an_upload_sent_many_times_at_once_is_stored_once(service):
    key, before = new_key(), len([*service.store.glob("datasets/*")])

    def send(_):
        return ok(service.http.post("/datasets", content=to_csv(homes()), headers=key), 201)

    with ThreadPoolExecutor() as pool:
        first, *retries = pool.map(send, range(5))
    assert retries == [first] * 4
    assert len([*service.store.glob("datasets/*")]) == before + 1


def test_a_job_sent_again_is_the_first_even_once_its_table_is_gone(service):
    key, request = new_key(), {"dataset": service.upload(homes())["id"], "target": "price", "kind": "linear"}
    request["model"] = uuid.uuid4().hex
    first = ok(service.http.post("/jobs?wait=60", json=request, headers=key), 202)
    service.http.delete(f"/datasets/{request['dataset']}")
    assert ok(service.http.post("/jobs", json=request, headers=key), 202) == first


def test_a_key_cannot_be_used_for_another_request(service):
    key, table = new_key(), to_csv(homes())
    dataset = ok(service.http.post("/datasets", content=table, headers=key), 201)
    request = {"dataset": dataset["id"], "target": "price", "kind": "linear", "model": uuid.uuid4().hex}
    ok(service.http.post("/jobs?wait=60", json=request, headers=key), 202)
    replies = [
        service.http.post("/datasets", content=to_csv(homes(seed=1)), headers=key),
        service.http.post("/datasets?types=rooms:category", content=table, headers=key),
        service.http.post("/jobs", json=request | {"l2": 1}, headers=key),
    ]
    assert [ok(reply, 409)["code"] for reply in replies] == ["key_reused"] * 3
