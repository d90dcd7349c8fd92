import os
from pathlib import Path

import pytest
from pytest import approx
from tests.harness import Service, ok, pricefit, until
from tests.sales import ENDLESS, HOME, HOME_PRICE, homes

from pricefit.schemas.datasets import Dataset
from pricefit.store.backup import back_up
from pricefit.store.originals import keep_original
from pricefit.store.store import Store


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


@pytest.mark.parametrize(("has_links", "copies"), [(True, 1), (False, 3)], ids=["hard links", "a disk without them"])
def test_an_upload_that_tables_share_is_backed_up_once(tmp_path, monkeypatch, has_links, copies):
    def link(source, target, real=os.link):
        if not has_links and tmp_path / "store" not in Path(target).parents:
            raise PermissionError
        real(source, target)

    monkeypatch.setattr(os, "link", link)
    with (store := Store(tmp_path / "store")).opened():
        (upload := store.root / "upload").write_text("sqft,price")
        for _ in range(3):
            (draft := store.root / "draft").mkdir()
            keep_original(upload, draft)
            store.datasets.add(draft, Dataset(id="", name="a", created_at=0, rows=1, columns=[], notes=[]))
        back_up(store, tmp_path / "copy")
    files = [*(tmp_path / "copy").glob("datasets/*/original/file")]
    assert [file.read_text() for file in files] == ["sqft,price"] * 3
    assert len({file.stat().st_ino for file in files} - {upload.stat().st_ino}) == copies
