"""Each part of the cluster is killed in turn, in the middle of a job."""

import pytest
from pytest import approx
from tests.harness import ok, to_csv, until
from tests.sales import ENDLESS, HOME, HOME_PRICE, homes

LONG = ENDLESS | {"epochs": 15_000, "learning_rate": 1e-7, "validation": 0}


@pytest.fixture(scope="module")
def unbroken(running):
    job = running.replicas[0].train(homes(), **LONG)
    return running.replicas[0].history(job), running.replicas[0].price(job, HOME)


@pytest.fixture(scope="module")
def loaded(running):
    job = running.replicas[0].train(homes(), kind="linear")
    for replica in running.replicas:
        replica.price(job, HOME)
    return job


@pytest.fixture
def job(cluster, unbroken, loaded):
    """It is under way. Afterwards it must have published once, and the same as if nothing had happened."""
    one, other = cluster.replicas
    job = one.submit(homes(), **LONG)
    until(lambda: one.job(job)["epoch"] > 2_000)
    yield job
    assert other.job(job, wait=120)["status"] == "succeeded"
    assert [each["version"] for each in other.get(f"/models/{job['model']}")["versions"]] == [1]
    assert (other.history(job), other.price(job, HOME)) == unbroken


def has_resumed(cluster, job):
    return any(line["resumed"] for line, _ in cluster.starts(job))


def test_a_dead_trainers_job_resumes_on_the_other(cluster, job):
    [(_, first)] = cluster.starts(job)
    first.kill()
    until(lambda: has_resumed(cluster, job))
    assert cluster.starts(job)[1][1] is not first


def test_without_the_scheduler_prices_go_on_and_jobs_wait(cluster, job, loaded):
    one, other = cluster.replicas
    workers = [each.worker() for each in cluster.trainers]
    cluster.scheduler.kill()
    until(lambda: not any(each.is_running() for each in workers))
    waiting = other.submit(homes(), kind="linear")
    assert [each.price(loaded, HOME) for each in cluster.replicas] == approx([HOME_PRICE] * 2)
    assert one.job(waiting)["status"] == "queued"
    cluster.scheduler.start()
    assert one.price(one.job(waiting, wait=60), HOME) == approx(HOME_PRICE)
    until(lambda: has_resumed(cluster, job))


def test_without_the_database_prices_go_on_and_jobs_wait(cluster, job, loaded, postgres):
    [(_, trainer)] = cluster.starts(job)
    postgres.kill()
    try:
        until(lambda: trainer.lines("Job put aside until the store is back", job=job["id"]))
        for replica in cluster.replicas:
            refused = replica.http.get("/jobs")
            assert (refused.status_code, refused.json()["code"]) == (503, "catalogue_unavailable")
            assert replica.price(loaded, HOME) == approx(HOME_PRICE)
            table = to_csv({name: [value] for name, value in HOME.items()})
            assert replica.http.post("/predict/file", params={"model": loaded["model"]}, content=table).is_success
            assert replica.http.get("/readyz").is_success
            assert replica.metrics()["pricefit_requests_total", "GET", "/jobs", "503"] == 1
    finally:
        postgres.start()
    until(lambda: has_resumed(cluster, job))


def test_a_trainer_that_loses_its_volume_fails_no_job(cluster):
    one, volume = cluster.replicas[0], cluster.folder / "volume"
    volume.symlink_to(one.store)
    stray = cluster.trainer(store=volume)
    cluster.await_trainers()
    volume.unlink()
    endless = [one.submit(homes(), **ENDLESS) for _ in range(3)]
    until(lambda: stray.lines("Job put aside until the store is back"))
    for job in endless[:2]:
        ok(one.cancel(job))
    until(lambda: one.job(endless[2])["epoch"])
    ok(one.cancel(endless[2]))
    stray.kill()
    cluster.trainers.remove(stray)


def test_a_job_runs_on_undisturbed_while_every_replica_restarts(cluster, job):
    for replica in cluster.replicas:
        replica.kill()
    for replica in cluster.replicas:
        replica.__enter__()
    assert cluster.replicas[0].job(job, wait=60)["status"] == "succeeded"
    assert len(cluster.starts(job)) == 1
