import shutil
from pathlib import Path

import pytest
from tests.harness import ok, path_of, pricefit
from tests.sales import homes
from tests.store.make_archive import KEPT

from pricefit.errors import DamagedDatasetError
from pricefit.tables.table import Table


def zero_a_quarter(file):
    content = file.read_bytes()
    file.write_bytes(content[: len(content) // 4] + bytes(len(content) // 4) + content[len(content) // 4 * 2 :])


DAMAGE = {
    "zeroed": lambda folder: zero_a_quarter(folder / "cells.f64"),
    "truncated": lambda folder: (folder / "cells.f64").write_bytes(bytes(80)),
    "no labels": lambda folder: (folder / "levels-2.json").unlink(),
    "garbled manifest": lambda folder: zero_a_quarter(folder / "table.json"),
    "gone": shutil.rmtree,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_table_is_used_for_nothing(service, model, damage):
    dataset = service.upload(homes(seed=7))
    service.get(f"/datasets/{dataset['id']}/rows")
    DAMAGE[damage](service.store / "datasets" / dataset["id"])
    replies = [
        service.request(dataset, kind="linear", wait=60),
        service.http.get(f"/datasets/{dataset['id']}/rows"),
        service.http.post(f"{path_of(model)}/evaluate", json={"dataset": dataset["id"]}),
    ]
    assert [reply.json()["code"] for reply in replies] == ["damaged_dataset"] * 3
    ok(service.http.delete(f"/datasets/{dataset['id']}"), 204)


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_found_in_a_table_that_has_no_digests(tmp_path, damage):
    shutil.unpack_archive(KEPT / "0002.zip", tmp_path)
    [folder] = tmp_path.glob("datasets/*")
    Table(folder).verify()
    DAMAGE[damage](folder)
    with pytest.raises(DamagedDatasetError):
        Table(folder).verify()


@pytest.mark.parametrize("damage", [zero_a_quarter, Path.unlink])
def test_a_damaged_original_is_not_reread_but_its_table_still_serves(service, damage):
    dataset = service.upload(homes(seed=8))
    damage(service.store / "datasets" / dataset["id"] / "original" / "file")
    assert ok(service.http.post(f"/datasets/{dataset['id']}/reread"), 409)["code"] == "damaged_dataset"
    assert len(service.get(f"/datasets/{dataset['id']}/rows", limit=5)["rows"]) == 5
    ok(service.http.delete(f"/datasets/{dataset['id']}"), 204)


def test_a_backup_names_what_is_damaged_and_fails(tmp_path):
    shutil.unpack_archive(KEPT / "0002.zip", store := tmp_path / "store")
    [table], version = store.glob("datasets/*"), next(store.glob("versions/*"))
    zero_a_quarter(table / "cells.f64")
    zero_a_quarter(version / "weights.npz")
    result = pricefit("backup", tmp_path / "copy", "--store", store)
    assert (result.returncode, f"dataset {table.name}, version 1 of" in result.stderr) == (1, True)
    assert len([*tmp_path.glob("copy/versions/*")]) == 4
