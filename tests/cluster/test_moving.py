"""A folder and a PostgreSQL catalogue belong together. `tests/store/test_formats.py` moves the kept stores."""

import time

import pytest
from pytest import approx
from tests.harness import Service, ok, pricefit, until
from tests.sales import ENDLESS, HOME, HOME_PRICE, homes

from pricefit.errors import ConflictError, UnavailableError
from pricefit.store.store import Store


def everything(service, job):
    return [service.get(path) for path in ("/datasets", "/models")], service.job(job), service.history(job)


def test_a_store_moves_whole_and_goes_on(tmp_path, postgres):
    url, retry = postgres.new_database(), {"content": "a,price\n1,2\n2,4\n", "headers": {"Idempotency-Key": "one"}}
    with Service(tmp_path, checkpoint_seconds=0.01) as service:
        job, running = service.train(homes(), kind="linear", epochs=300), service.submit(homes(), **ENDLESS)
        until(lambda: service.job(running)["epoch"] > 2_000)
        uploaded, before = ok(service.http.post("/datasets", **retry), 201), everything(service, job)
        assert "Another pricefit" in pricefit("move", "--store", tmp_path, database_url=url).stderr
    assert "Run `pricefit move` first" in pricefit("serve", "--store", tmp_path, database_url=url).stderr
    assert pricefit("move", "--store", tmp_path, database_url=url).stdout == "Moved datasets: 3, jobs: 2, versions: 1\n"
    (tmp_path / "catalogue.db.before-move").rename(tmp_path / "catalogue.db")  # as if it had been cut short
    assert pricefit("move", "--store", tmp_path, database_url=url).stdout.startswith("Moved datasets: 3,")
    assert "Set PRICEFIT_DATABASE_URL" in pricefit("serve", "--store", tmp_path).stderr
    with Service(tmp_path, database_url=url) as moved:
        assert (everything(moved, job), moved.price(job, HOME)) == (before, approx(HOME_PRICE))
        assert ok(moved.http.post("/datasets", **retry), 201) == uploaded
        assert ok(moved.cancel(running))["epoch"] > 0
        assert moved.train(homes(), kind="linear", model=job["model"])["version"] == 2


def test_the_wrong_folder_or_database_is_refused_and_nothing_is_swept(tmp_path, postgres):
    ours, theirs, empty = (postgres.new_database() for _ in range(3))
    with Store(tmp_path / "ours", ours).opened(), Store(tmp_path / "theirs", theirs).opened():
        (kept := tmp_path / "ours" / "versions" / "0123456789abcdef").mkdir()
    for folder, url, words in [("unmounted", ours, "mounted"), ("ours", theirs, "another"), ("ours", empty, "empty")]:
        with pytest.raises(ConflictError, match=words), Store(tmp_path / folder, url).opened():
            pass
    assert kept.exists()


def test_a_replica_that_starts_sweeps_only_what_is_long_abandoned(tmp_path, postgres, monkeypatch):
    url = postgres.new_database()
    with Store(tmp_path, url).opened(shared=True):
        (unrecorded := tmp_path / "versions" / "0123456789abcdef").mkdir()
        with Store(tmp_path, url).opened(shared=True):
            assert unrecorded.exists()
        later = time.time() + 2 * 86_400
        monkeypatch.setattr(time, "time", lambda: later)
        with Store(tmp_path, url).opened(shared=True):
            assert not unrecorded.exists()


def test_a_writer_that_falls_silent_loses_its_turn(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr("pricefit.store.engines.postgresql.LONGEST_PAUSE", "100ms")
    database = Store(tmp_path, postgres.new_database()).database
    with pytest.raises(UnavailableError), database.writing(), database.writing() as second:
        assert second.exec_driver_sql("SELECT 1").scalar() == 1


def test_a_database_that_cannot_be_used_is_named_without_its_password(tmp_path, postgres):
    url = postgres.url("absent").replace("pricefit@", "pricefit:secret@")
    refusal = pricefit("serve", "--store", tmp_path, database_url=url).stderr
    assert ('database "absent" does not exist' in refusal, "secret" in refusal) == (True, False)
