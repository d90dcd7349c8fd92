"""Replicas and trainers that work as one service."""

import numpy as np
import polars as pl
import pytest
from distributed import Client, Security
from pytest import approx
from tests.cluster.harness import certificate
from tests.harness import ok, until
from tests.sales import ENDLESS, HOME, HOME_PRICE, homes


def test_what_one_replica_trains_the_other_serves_and_rolls_back(cluster):
    one, other = cluster.replicas
    job = one.train(dataset := other.upload(homes()), kind="linear")
    assert other.price(job, HOME) == approx(HOME_PRICE)
    doubled = homes() | {"price": 2 * homes()["price"]}
    one.train(doubled, kind="linear", model=job["model"], promote=True)
    until(lambda: other.price(job, HOME) == approx(2 * HOME_PRICE), seconds=5)
    ok(other.http.put(f"/models/{job['model']}/live", json={"version": 1}))
    until(lambda: one.price(job, HOME) == approx(HOME_PRICE), seconds=5)
    assert one.get(f"/datasets/{dataset['id']}") == dataset


def test_each_replica_counts_its_own_requests(cluster):
    one, other = cluster.replicas
    job = one.train(homes(), kind="linear")
    one.price(job, HOME)
    assert [each.metrics()["pricefit_predictions_total", job["model"]] for each in (one, other)] == [1, 0]


def test_each_job_runs_once_and_none_waits_behind_a_long_one(cluster):
    one, other = cluster.replicas
    dataset = one.upload(homes())
    endless = one.submit(dataset, **ENDLESS)
    jobs = [each.submit(dataset, kind="linear", model="many") for each in cluster.replicas * 6]
    assert [other.job(job, wait=60)["version"] for job in jobs] == [*range(1, 13)]
    assert {len(cluster.starts(job)) for job in (endless, *jobs)} == {1}
    ok(other.cancel(endless))


def test_a_job_goes_to_a_trainer_with_its_devices_or_fails_clearly(cluster):
    one, options = cluster.replicas[0], {"kind": "linear", "batch_size": 50, "epochs": 2}
    for job in [one.train(homes(), replicas=2, **options) for _ in range(3)]:
        assert (job["devices"], cluster.starts(job)[0][1]) == (["CPU:0", "CPU:1"], cluster.trainers[1])
    assert one.run(homes(), replicas=3, **options)["code"] == "too_few_devices"
    assert one.run(homes(), device="gpu", **options)["code"] == "no_gpu"


def test_a_job_that_waits_for_its_devices_holds_up_no_other(cluster):
    one = cluster.replicas[0]
    running, waiting = (one.submit(homes(), replicas=2, **ENDLESS) for _ in range(2))
    assert one.submit(homes(), kind="linear", wait=60)["status"] == "succeeded"
    assert one.job(waiting)["status"] == "queued"
    for job in (waiting, running):
        ok(one.cancel(job))


@pytest.fixture(scope="module")
def large(running, tmp_path_factory):
    random = np.random.default_rng(0)
    x = random.integers(0, 100, (3_000_000, 6))
    price = x @ np.arange(1, 7) + random.integers(0, 50, len(x))
    pl.DataFrame(x).with_columns(price=price).write_csv(file := tmp_path_factory.mktemp("large") / "large.csv")
    solution = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), price)[0]
    return running.replicas[0].upload(file), solution


def parts_by_others(cluster, job):
    lines = [line for each in cluster.trainers for line in each.lines("A pass was shared out", job=job["id"])]
    return sum(line["by_others"] for line in lines)


def test_a_shared_pass_gives_the_weights_of_one_trainer(cluster, large):
    (dataset, solution), one = large, cluster.replicas[0]
    shared = one.train(dataset, kind="linear")
    endless = one.submit(homes(), **ENDLESS)
    until(lambda: one.job(endless)["epoch"])
    alone = one.train(dataset, kind="linear")
    ok(one.cancel(endless))
    assert (parts_by_others(cluster, shared) > 0, parts_by_others(cluster, alone)) == (True, 0)
    assert one.weights(shared) == one.weights(alone)
    assert [*one.weights(shared).values()] == approx(solution, rel=1e-9)


def test_the_parts_that_a_dying_trainer_holds_are_redone(cluster, large):
    (dataset, solution), one = large, cluster.replicas[0]
    job = one.submit(dataset, kind="linear")
    [(_, leader)] = until(lambda: cluster.starts(job))
    until(lambda: leader.lines("A pass was shared out", job=job["id"]))  # the next is under way
    next(each for each in cluster.trainers if each is not leader).kill()
    assert [*one.weights(one.job(job, wait=60)).values()] == approx(solution, rel=1e-9)
    assert len(cluster.starts(job)) == 1


def test_the_scheduler_refuses_another_clusters_certificate(cluster, tmp_path):
    ours, theirs = cluster.settings, {name: str(file) for name, file in certificate(tmp_path).items()}
    own = {"tls_client_cert": theirs["scheduler_cert"], "tls_client_key": theirs["scheduler_key"]}
    with pytest.raises(OSError, match=r"(?i)connect|closed"):
        Client(ours["scheduler"], security=Security(tls_ca_file=str(ours["scheduler_ca"]), **own), timeout=1)
