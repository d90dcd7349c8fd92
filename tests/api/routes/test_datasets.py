import gzip
import os
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from pytest import approx
from tests.harness import ok, path_of, to_csv, until
from tests.sales import ENDLESS, HOME, HOME_PRICE, homes

TABLE = "id,sold,town,price\n1,2026-01-05,Aston,100\n2,2026-02-10,,250.5\n3,2026-03-15,Brook,\n"


@pytest.mark.parametrize("text", [TABLE, TABLE.replace(",", "\t")], ids=["commas", "tabs"])
def test_an_upload_is_summarised(service, text):
    dataset = service.upload(text)
    assert (dataset["name"], dataset["rows"]) == ("sales.csv", 3)
    assert dataset["columns"] == [
        {"name": "id", "type": "id", "missing": 0},
        {"name": "sold", "type": "date", "missing": 0, "min": "2026-01-05", "max": "2026-03-15"},
        {"name": "town", "type": "category", "missing": 1, "distinct": 2},
        {"name": "price", "type": "number", "missing": 1, "mean": 175.25, "min": 100, "max": 250.5},
    ]
    assert service.get(f"/datasets/{dataset['id']}") == dataset


def test_the_files_own_bytes_may_be_the_body_even_in_pieces(service):
    packed = gzip.compress(TABLE.encode())
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = service.http.post("/datasets", content=iter([packed[:20], packed[20:]]), headers=form)
    assert ok(reply, 201)["columns"] == service.upload(TABLE)["columns"]


def test_rows_are_paged_in_the_files_order(service):
    rows = service.get(f"/datasets/{service.upload(TABLE)['id']}/rows", offset=1, limit=1)["rows"]
    assert rows == [{"id": 2, "sold": "2026-02-10", "town": None, "price": 250.5}]


def test_datasets_are_listed_newest_first(service):
    ids = [service.upload(TABLE)["id"] for _ in range(3)]
    assert [each["id"] for each in service.get("/datasets", offset=1, limit=2)["datasets"]] == [ids[1], ids[0]]


def test_query_options_override_the_reading(service):
    columns = service.upload("a,b\n1,01/02/2026\n", types=["a:category"], day_first=True)["columns"]
    assert (columns[0]["type"], columns[1]["min"]) == ("category", "2026-02-01")


def reread(service, dataset, **options):
    return service.http.post(f"/datasets/{dataset['id']}/reread", params=options)


def types(dataset):
    return [column["type"] for column in dataset["columns"]]


def test_corrections_add_up_and_leave_the_earlier_table_alone(service):
    first = service.upload("a,b,c\n1,2,01/02/2026\n", day_first=True)
    second = ok(reread(service, first, types="a:category"), 201)
    third = ok(reread(service, second, types="b:category"), 201)
    assert (third["name"], types(third)) == ("sales.csv", ["category", "category", "date"])
    assert third["columns"][2]["min"] == "2026-02-01"
    fourth = ok(reread(service, third, types="A:number", day_first=False), 201)
    assert (fourth["options"]["types"], fourth["columns"][2]["min"]) == (["A:number", "b:category"], "2026-01-02")
    assert service.get(f"/datasets/{first['id']}") == first


def test_a_reread_forgets_the_types_of_columns_that_are_gone_but_refuses_new_ones(service):
    first = service.upload("a,b\nc,b\n1,2\n", header_row=1, types=["a:id", "b:category"])
    second = ok(reread(service, first, header_row=2), 201)
    assert (types(second), second["options"]["types"]) == (["number", "category"], ["b:category"])
    assert ok(reread(service, second, types="a:id"), 422)["code"] == "unknown_column"


def test_the_file_lasts_as_long_as_any_table_that_uses_it(service):
    text = TABLE + "4,2026-04-01,Lasting,1\n"

    def copies():
        return {file.stat().st_ino for file in service.store.rglob("file") if file.read_bytes() == text.encode()}

    first = service.upload(text)
    second = ok(reread(service, first), 201)
    assert len(copies()) == 1
    ok(service.http.delete(f"/datasets/{first['id']}"), 204)
    ok(reread(service, first), 404)
    for dataset in (ok(reread(service, second), 201), second):
        ok(service.http.delete(f"/datasets/{dataset['id']}"), 204)
    assert not copies()


def test_a_reread_may_be_retried(service):
    url, key = f"/datasets/{service.upload(TABLE)['id']}/reread", {"Idempotency-Key": "reread-once"}
    assert ok(service.http.post(url, headers=key), 201) == ok(service.http.post(url, headers=key), 201)
    assert ok(service.http.post(url, headers=key, params={"day_first": True}), 409)["code"] == "key_reused"


LARGE_ROWS = 400_000
LARGE_PART = (b"0.123456789012345,0.123456789012345," * 2 + b"1\n") * LARGE_ROWS


def has_begun_reading(service):
    return any(file.stat().st_size for file in service.store.glob("scratch/*/table/cells.f64"))


def test_a_large_file_is_read_while_it_arrives(service):
    def body():
        yield b"a,b,c,d,price\n" + LARGE_PART * 2
        until(lambda: has_begun_reading(service))
        yield b"1,1,1,1,7"

    dataset = ok(service.http.post("/datasets", content=body()), 201)
    assert (dataset["rows"], dataset["columns"][-1]["max"]) == (2 * LARGE_ROWS + 1, 7)
    ok(service.http.delete(f"/datasets/{dataset['id']}"), 204)


def test_a_file_that_is_broken_off_after_reading_began_is_not_stored(service):
    def body():
        yield b"a,b,c,d,price\n" + LARGE_PART * 2
        until(lambda: has_begun_reading(service))
        raise InterruptedError

    before = service.get("/datasets")
    with pytest.raises((InterruptedError, httpx.TransportError)):
        service.http.post("/datasets", content=body())
    until(lambda: not any(service.store.glob("scratch/*/upload")))
    assert service.get("/datasets") == before


def test_a_files_name_is_never_a_path(service):
    dataset = ok(service.http.post("/datasets", files={"file": ("../../escaped.csv", TABLE)}), 201)
    assert dataset["name"].endswith("escaped.csv")
    assert not list(service.store.parent.rglob("escaped*"))


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ({"content": b""}, "empty"),
        ({"content": b"a,b\n"}, "rows"),
        ({"content": TABLE, "params": {"delimeter": ";"}}, "delimeter"),
        ({"content": TABLE, "params": {"decimal": "x"}}, "decimal"),
        ({"files": {"upload": TABLE}}, "upload"),
        ({"files": {"file": TABLE}, "data": {"sheet": "x"}}, "sheet"),
        ({"content": b"--b\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, "file"),
        ({"content": b"junk", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, "form"),
    ],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(service, request_, named):
    before = set(service.store.glob("datasets/*"))
    assert named in ok(service.http.post("/datasets", **request_), 422)["error"]
    assert set(service.store.glob("datasets/*")) == before
    until(lambda: not list(service.store.glob("scratch/*/upload")))


def test_a_dataset_is_kept_while_a_job_needs_it_and_its_models_outlive_it(service):
    dataset = service.upload(homes())
    trained, running = service.train(dataset, kind="linear"), service.submit(dataset, **ENDLESS)
    path = f"/datasets/{dataset['id']}"
    assert running["id"] in ok(service.http.delete(path), 409)["error"]
    service.cancel(running)
    ok(service.http.delete(path), 204)
    assert ok(service.http.get(path), 404)["code"] == "not_found"
    assert not (service.store / "datasets" / dataset["id"]).exists()
    assert service.price(trained, HOME) == approx(HOME_PRICE)


def test_monthly_tables_train_as_one(service):
    whole = homes(noise=5_000)
    first = to_csv({name: cells[:100] for name, cells in whole.items()})
    second = to_csv({name.upper(): cells[100:] for name, cells in reversed(whole.items())})
    months = [service.upload(text) for text in (first, second)]
    job = service.train(months[0], dataset=[month["id"] for month in months], kind="linear")
    assert service.weights(job) == approx(service.weights(service.train(whole, kind="linear")))


@pytest.mark.parametrize("route", ["rows", "evaluate"])
def test_a_dataset_that_is_deleted_while_it_is_read_is_not_found(service, model, route):
    id = service.upload(homes())["id"]
    manifest = service.store / "datasets" / id / "table.json"
    content = manifest.read_bytes()
    manifest.unlink()
    os.mkfifo(manifest)  # holds the request between finding the table and reading its cells
    with ThreadPoolExecutor() as pool:
        if route == "rows":
            reply = pool.submit(service.http.get, f"/datasets/{id}/rows")
        else:
            reply = pool.submit(service.http.post, f"{path_of(model)}/evaluate", json={"dataset": id})
        with manifest.open("wb") as pipe:
            ok(service.http.delete(f"/datasets/{id}"), 204)
            pipe.write(content)
        assert ok(reply.result(), 404)["code"] == "not_found"
