import json
import shutil
from pathlib import Path

import pytest
from pytest import approx
from tests.harness import Service, pricefit
from tests.store.make_archive import JOBS, KEPT, ROWS

from pricefit import store

pytestmark = pytest.mark.lifecycle

FORMATS = sorted(file.name[:4] for file in (Path(store.__file__).parent / "migrations/versions").glob("*.py"))


def numbers_of(prediction):
    return {part: prediction[part] for part in ("value", "low", "high")} | prediction.get("probabilities", {})


@pytest.mark.parametrize("format", FORMATS)
def test_a_store_of_each_format_gives_the_prices_that_it_gave(tmp_path, format, new_database):
    shutil.unpack_archive(KEPT / f"{format}.zip", tmp_path)
    recorded = json.loads((tmp_path / "predictions.json").read_text())
    if url := new_database():
        assert pricefit("move", "--store", tmp_path, database_url=url).returncode == 0
    with Service(tmp_path, database_url=url) as service:
        for model in JOBS:
            for now, then in zip(service.predict({"model": model}, ROWS), recorded[model], strict=True):
                assert numbers_of(now) == approx(numbers_of(then)), model
        few_facts = service.ask({"model": "auto"}, [{"sqft": 1_400}])
        assert (few_facts.status_code, "Train it again" in few_facts.text) == (
            (422, True) if format < "0003" else (200, False)
        )
        archive = service.http.get("/models/auto/versions/1/checkpoint").content
        assert service.http.post("/models/copy/versions", content=archive).status_code == 201
        assert service.predict({"model": "copy"}, ROWS) == service.predict({"model": "auto"}, ROWS)
        [dataset] = service.get("/datasets")["datasets"]
        assert [job["status"] for job in service.get("/jobs")["jobs"]] == ["succeeded"] * len(JOBS)
        again = service.http.post(f"/datasets/{dataset['id']}/reread").json()
        assert again.get("code") == ("file_not_kept" if format < "0003" else None)
        continued = service.train(dataset, model="linear", continue_from=1, epochs=5)
        assert continued["version"] == 2


def test_a_run_on_a_dated_table_is_continued_as_the_release_that_began_it_would(tmp_path):
    """0.1.0 made the store, with 3 epochs of momentum. `losses.json` is what it gave for 2 more, and then 2 more."""
    shutil.unpack_archive(KEPT / "0002-dated.zip", tmp_path)
    with Service(tmp_path) as service:
        [dataset] = service.get("/datasets")["datasets"]
        for version, losses in enumerate(json.loads((tmp_path / "losses.json").read_text()), 1):
            job = service.train(dataset, model="linear", continue_from=version, epochs=2)
            assert [job["loss"], job["validation_loss"]] == approx(losses)
