import fcntl
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event

from pricefit.errors import ConflictError, NotFoundError, PricefitError, QueueFullError, UnavailableError
from pricefit.schemas.datasets import Dataset
from pricefit.schemas.jobs import JobOptions, Point
from pricefit.store.engines.sqlite import SQLite
from pricefit.store.jobs import SupersededError, UnfinishedJob
from pricefit.store.schema import metadata
from pricefit.store.store import Store


@pytest.fixture
def url(new_database):
    return new_database()


@pytest.fixture
def store(tmp_path, url):
    with (store := Store(tmp_path / "store", url)).opened():
        yield store


def add_dataset(store):
    (draft := store.root / "draft").mkdir()
    return store.datasets.add(draft, Dataset(id="", name="a", created_at=0, rows=1, columns=[], notes=[]))


def add_job(store):
    return store.jobs.add(JobOptions(dataset=add_dataset(store).id, target="price"), queue_limit=1)


def test_the_migrations_make_the_schema(store):
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_only_the_latest_attempt_at_a_running_job_can_write(store):
    job = add_job(store)
    presumed_dead, latest = store.jobs.claim(job.id), store.jobs.claim(job.id)
    store.jobs.report(latest, epoch=2)
    with pytest.raises(SupersededError):
        store.jobs.report(presumed_dead, epoch=9)
    store.jobs.cancel(job.id)
    with pytest.raises(SupersededError):
        store.jobs.report(latest, status="succeeded")
    assert (store.jobs.get(job.id).status, store.jobs.get(job.id).epoch) == ("cancelled", 2)


def test_replicas_that_both_resubmit_a_job_call_for_one_task(store):
    job = add_job(store)
    [seen] = store.jobs.unfinished()
    store.jobs.resubmit(seen, tries=0)
    store.jobs.claim(job.id, seen.submission + 1)
    store.jobs.resubmit(seen, tries=0)
    assert store.jobs.unfinished() == [UnfinishedJob(job.id, seen.submission + 1, has_started=True, tries=1)]
    with pytest.raises(SupersededError):
        store.jobs.claim(job.id, seen.submission)


def test_writers_take_turns(store):
    options = JobOptions(dataset=add_dataset(store).id, target="price")
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(store.jobs.add, options, queue_limit=5) for _ in range(40)]
    assert Counter(type(each.exception()) for each in tries) == {type(None): 5, QueueFullError: 35}


def test_a_name_with_a_nul_is_just_unknown(store):
    for find in (store.jobs.get, store.datasets.get, store.models.get):
        with pytest.raises(NotFoundError):
            find("a\0b")


def test_a_folder_stays_if_its_commit_may_have_arrived(store):
    (draft := store.root / "draft").mkdir()
    with pytest.raises(UnavailableError), store.datasets.files.adding(draft) as name:
        raise UnavailableError("The reply to the commit was lost.")
    assert store.datasets.files[name].exists()


def test_a_store_in_use_is_refused(store, url):
    with pytest.raises(ConflictError, match="Another pricefit"), Store(store.root, url).opened():
        pass


def test_opening_clears_the_scratch_folder(tmp_path):
    with (store := Store(tmp_path)).opened():
        kept = add_dataset(store)
    (tmp_path / "scratch/half").mkdir()
    with Store(tmp_path).opened():
        assert [path.name for path in tmp_path.glob("*/*")] == [kept.id]


def test_what_an_older_catalogue_does_not_list_is_set_aside_until_the_newer_is_back(tmp_path, caplog):
    catalogues, added = [], []
    for _ in range(2):
        with (store := Store(tmp_path)).opened():
            added.append(add_dataset(store).id)
        catalogues.append(store.catalogue.read_bytes())  # a clean stop leaves all of it in that one file
    store.catalogue.write_bytes(catalogues[0])
    with Store(tmp_path).opened():
        assert [path.name for path in tmp_path.glob("unrecorded/datasets/*")] == added[1:]
        assert "unrecorded" in caplog.text
    store.catalogue.write_bytes(catalogues[1])
    with (store := Store(tmp_path)).opened():
        assert [store.datasets.folder(id).exists() for id in added] == [True, True]


def test_sqlites_writers_lock_outlasts_the_commit_and_its_checkpoint(tmp_path):
    def is_locked():
        with ExitStack() as stack, suppress(BlockingIOError):
            stack.callback(os.close, folder := os.open(tmp_path, os.O_RDONLY))
            return bool(fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
        return True

    database, after_commit = SQLite(tmp_path / "catalogue.db"), []
    event.listen(database.engine, "checkin", lambda *_: after_commit.append(is_locked()))
    with database.writing() as connection:
        connection.exec_driver_sql("CREATE TABLE t (x)")
    assert (after_commit, is_locked()) == ([True], False)


def test_files_without_their_catalogue_are_never_swept(tmp_path):
    (mine := tmp_path / "datasets" / "mine").mkdir(parents=True)
    with pytest.raises(ConflictError, match=r"catalogue\.db"), Store(tmp_path).opened():
        pass
    assert mine.exists()


def test_a_newer_store_is_refused_and_left_alone(tmp_path, url):
    with (store := Store(tmp_path, url)).opened(), store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    (unknown := tmp_path / "versions" / "of-a-newer-kind").mkdir()
    with pytest.raises(ConflictError, match="format 9999, from a newer pricefit"), Store(tmp_path, url).opened():
        pass
    assert unknown.exists()


@pytest.mark.parametrize("content", [b"", b"not a database" * 100], ids=["empty", "garbled"])
def test_a_damaged_catalogue_is_refused_and_nothing_is_swept(tmp_path, content):
    (kept := tmp_path / "versions" / "0123456789abcdef").mkdir(parents=True)
    (tmp_path / "catalogue.db").write_bytes(content)
    with pytest.raises(PricefitError, match=r"(?i)catalogue\.db.*restore"), Store(tmp_path).opened():
        pass
    assert kept.exists()


def test_a_new_attempt_keeps_the_history_up_to_the_checkpoint(store):
    job = add_job(store)
    first, points = store.jobs.claim(job.id), [Point(epoch=n, loss=1, validation_loss=None) for n in range(4)]
    store.jobs.report(first, points[:2])
    store.jobs.save_checkpoint(first, b"state")
    store.jobs.report(first, points[2:], epoch=3)
    second = store.jobs.claim(job.id)
    assert (second.checkpoint, store.jobs.get(job.id).epoch) == (b"state", 1)
    assert store.jobs.history(job.id, -1) == [point.model_dump() for point in points[:2]]
    store.jobs.start_over(second)
    assert (store.jobs.history(job.id, -1), store.jobs.claim(job.id).checkpoint) == ([], None)
