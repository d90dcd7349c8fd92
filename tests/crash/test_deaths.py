import json
from concurrent.futures import ThreadPoolExecutor

from pytest import approx
from tests.harness import Service, log_lines, ok, until
from tests.sales import ENDLESS, HOME, HOME_PRICE, homes


def starts(log, job):
    """Whether each attempt at the job was a resumption."""
    return [line["resumed"] for line in log_lines(log) if line.get("job") == job["id"] and "resumed" in line]


def test_a_job_outlives_its_trainer_and_its_service_and_gives_the_same_model(tmp_path):
    log, options = tmp_path / "log", ENDLESS | {"epochs": 12_000, "learning_rate": 1e-7, "validation": 0}
    with log.open("a") as output, Service(tmp_path / "store", output=output, checkpoint_seconds=0.01) as service:
        job = service.submit(homes(), **options)
        until(lambda: service.job(job)["epoch"] > 1_500)
        service.kill_trainer()
        until(lambda: len(starts(log, job)) == 2)
        service.kill()
        with service:
            resumed, unbroken = service.job(job, wait=120), service.train(homes(), **options)
            assert starts(log, job) == [False, True, True]
            assert service.history(resumed) == service.history(unbroken)
            assert service.price(resumed, HOME) == service.price(unbroken, HOME)


def test_a_job_that_keeps_killing_its_trainer_fails_alone(tmp_path):
    log = tmp_path / "log"
    with log.open("a") as output, Service(tmp_path / "store", output=output, checkpoint_seconds=3600) as service:
        killer, innocent = service.submit(homes(), **ENDLESS), service.submit(homes(), kind="linear")
        for attempt in (1, 2, 3):
            until(lambda attempt=attempt: len(starts(log, killer)) == attempt)
            service.kill_trainer()
        failed = service.job(killer, wait=60)
        assert (failed["status"], failed["code"], "memory" in failed["error"]) == ("failed", "trainer_died", True)
        assert service.price(service.job(innocent, wait=60), HOME) == approx(HOME_PRICE)


def test_restarts_of_the_service_do_not_count_against_a_job(tmp_path):
    log = tmp_path / "log"
    with log.open("a") as output, Service(tmp_path / "store", output=output, checkpoint_seconds=3600) as service:
        job = service.submit(homes(), **ENDLESS)
        for attempt in (1, 2):
            until(lambda attempt=attempt: len(starts(log, job)) == attempt)
            service.kill()
            service.__enter__()
        until(lambda: len(starts(log, job)) == 3)
        service.kill_trainer()
        until(lambda: len(starts(log, job)) == 4 or service.job(job)["status"] == "failed")
        assert service.job(job)["status"] == "running"


def test_a_trainer_that_is_killed_as_it_starts_is_replaced(tmp_path):
    with Service(tmp_path) as service:
        service.kill_trainer()  # the first, before it is ready
        service.train(homes(), kind="linear")
        for _ in range(2):  # one that is ready, then the one that is starting in its place
            service.kill_trainer()
        assert service.submit(homes(), kind="linear", wait=60)["status"] == "succeeded"


def test_a_trainer_that_has_grown_is_replaced_between_jobs(tmp_path):
    log = tmp_path / "log"
    with log.open("a") as output, Service(tmp_path / "store", output=output, max_trainer_growth_bytes=1) as service:
        [first] = until(service.trainers)
        jobs = [service.submit(homes(), kind="linear", epochs=5) for _ in range(2)]
        assert [service.job(job, wait=60)["status"] for job in jobs] == ["succeeded"] * 2
        assert first not in service.survivors()
        assert {line["level"] for line in log_lines(log)} == {"info"}


def test_sigterm_answers_those_who_wait_and_finishes_an_upload(tmp_path):
    with Service(tmp_path) as service, ThreadPoolExecutor() as pool:
        job = service.submit(homes(), **ENDLESS)
        waiting = pool.submit(service.job, job, wait=3600)
        with service.http.stream("GET", f"/jobs/{job['id']}/events") as stream:
            events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
            until(lambda: next(events)["epoch"])

            def upload_across_the_signal():
                yield b"sqft,price\n1,2\n"
                until(lambda: [*tmp_path.glob("scratch/*/upload")])
                service.process.terminate()
                assert {event["status"] for event in events} <= {"running"}
                yield b"3,4\n"

            assert ok(service.http.post("/datasets", content=upload_across_the_signal()), 201)["rows"] == 2
        assert waiting.result()["status"] == "running"
        assert service.process.wait(30) == 0
        until(lambda: not service.survivors())
