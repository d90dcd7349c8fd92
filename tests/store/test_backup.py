import pytest
from pytest import approx
from tests.harness import Service, ok, pricefit, until
from tests.sales import ENDLESS, HOME, HOME_PRICE, homes


@pytest.mark.lifecycle
def test_a_backup_of_a_busy_store_serves_as_it_was(tmp_path, new_database):
    with Service(tmp_path / "store", database_url=(url := new_database())) as service:
        dataset = service.upload(homes())
        model = service.train(dataset, kind="linear")
        running, queued = service.submit(homes(), **ENDLESS), service.submit(homes(), kind="linear")
        until(lambda: service.job(running)["epoch"])
        assert pricefit("backup", tmp_path / "copy", "--store", service.store, database_url=url).returncode == 0
        ok(service.http.delete(f"/models/{model['model']}"), 204)
        ok(service.http.delete(f"/datasets/{dataset['id']}"), 204)
    assert {file.stat().st_nlink for file in (tmp_path / "copy").rglob("*") if file.is_file()} == {1}
    with Service(tmp_path / "copy") as restored:
        assert restored.price(model, HOME) == approx(HOME_PRICE)
        assert len(restored.get(f"/datasets/{dataset['id']}/rows", limit=1000)["rows"]) == 300
        assert ok(restored.http.post(f"/datasets/{dataset['id']}/reread"), 201)["columns"] == dataset["columns"]
        assert ok(restored.cancel(running))["status"] == "cancelled"
        assert restored.price(restored.job(queued, wait=60), HOME) == approx(HOME_PRICE)


def test_a_backup_needs_a_store_and_overwrites_nothing(service, tmp_path):
    assert "no store" in pricefit("backup", tmp_path / "copy", "--store", tmp_path / "none").stderr
    url = service.environment["PRICEFIT_DATABASE_URL"]
    assert "already exists" in pricefit("backup", tmp_path, "--store", service.store, database_url=url).stderr
    assert [*tmp_path.iterdir()] == []
