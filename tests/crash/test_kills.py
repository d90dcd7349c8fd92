"""kill -9 at seeded moments under mixed load. `make test-crash KILLS=100 SEED=0`"""

import os
import random
import time
from collections import Counter

from tests.crash.load import MODEL, Load
from tests.harness import Service, log_lines, until
from tests.sales import HOME

KILLS, SEED = int(os.environ.get("KILLS", 100)), int(os.environ.get("SEED", 0))
VICTIMS = ("everything", "trainer", "first process", "API worker")


def kill(service, victim, draw):
    """Returns once the service is answering again."""
    if victim == "trainer":
        return service.kill_trainer()
    if victim == "API worker":
        return draw.choice(until(service.api_workers)).kill()
    service.kill() if victim == "everything" else service.process.kill()
    service.process.wait()
    until(lambda: not service.survivors(), 30)
    return service.__enter__()


def await_training(log):
    before = log.read_text().count("Job started")
    until(lambda: log.read_text().count("Job started") > before)


def test_kills_lose_nothing_and_no_price_is_wrong(tmp_path):
    draw, log = random.Random(SEED), tmp_path / "log"
    victims = draw.sample(VICTIMS * -(-KILLS // len(VICTIMS)), KILLS)
    with (
        log.open("a") as output,
        Service(tmp_path / "store", output=output, workers=2, checkpoint_seconds=0.1) as service,
    ):
        with Load(service.client(), SEED) as load:
            until(lambda: load.check() or load.prices)
            for victim in victims:
                # A trainer takes seconds to start, so most kills wait for it, lest all land before any training.
                if draw.random() < 0.6:
                    await_training(log)
                time.sleep(draw.uniform(0, 0.8))  # the moment of the kill
                kill(service, victim, draw)
                load.check()
        ended = [service.job({"id": id}, wait=120) for id in load.jobs]
        # A job whose trainer we killed three times running looks just like one that kills its trainer.
        blamed = {line["job"] for line in log_lines(log) if line.get("tries", 0) >= 3}
        failed = {job["id"]: job["code"] for job in ended if job["status"] != "succeeded"}
        assert failed == dict.fromkeys(blamed, "trainer_died")
        jobs = [job for job in ended if job["id"] not in blamed]
        check_nothing_is_lost(service, load, jobs)
        check_prices(service, load, jobs)
        kill(service, "everything", draw)
        check_nothing_is_left_over(service, load, jobs)
    resumed = log.read_text().count('"resumed": true')
    print(f"\n{dict(Counter(victims))}: {len(jobs)} jobs succeeded, {len(blamed)} blamed,")
    print(f"{resumed} resumptions, {len(load.deleted)} deletions,")
    print(f"{load.predictions:,} predictions from {len(load.prices)} versions")


def check_nothing_is_lost(service, load, jobs):
    """Nor done twice."""
    assert {each["id"] for each in service.get("/datasets", limit=10_000)["datasets"]} == load.offsets.keys()
    assert {each["id"] for each in service.get("/jobs", limit=10_000)["jobs"]} == load.jobs.keys()
    assert sorted(job["version"] for job in jobs) == list(range(1, len(jobs) + 1))
    kept = {each["version"] for each in service.get(f"/models/{MODEL}")["versions"]}
    assert kept == {job["version"] for job in jobs} - load.deleted
    for job in jobs:
        assert len(service.get(f"/datasets/{load.jobs[job['id']]}/rows", limit=1000)["rows"]) == 300
        if epochs := job["options"]["epochs"]:
            assert [point["epoch"] for point in service.history(job)] == [*range(0, epochs + 1, -(-epochs // 1000))]


def check_prices(service, load, jobs):
    for job in jobs:
        prices = [*load.prices.get(job["version"], ())]
        if job["version"] not in load.deleted:
            prices.append(service.price(job, HOME, version=job["version"]))
        assert prices == [load.expected_price(job["id"])] * len(prices)


def check_nothing_is_left_over(service, load, jobs):
    assert len([*service.store.glob("datasets/*")]) == len(load.offsets)
    assert len([*service.store.glob("versions/*")]) == len(jobs) - len(load.deleted)
    assert [*service.store.glob("scratch/*/upload"), *service.store.glob("scratch/*/version")] == []
