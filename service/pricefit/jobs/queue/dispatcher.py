"""Hands the catalogue's unfinished jobs to Dask, and decides what a trainer's death means for its job."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from distributed import Client, Future, KilledWorker, fire_and_forget

from pricefit.errors import PricefitError, explained
from pricefit.jobs.routing import DeviceRequirement, Resources, trainer_resources
from pricefit.jobs.worker.process import run_job
from pricefit.logs import fields
from pricefit.settings import Settings
from pricefit.store.jobs import JobStore, UnfinishedJob

log = logging.getLogger(__name__)

MAX_TRIES = 3
TASK = "train-"


@dataclass
class TrackedJob:
    """What this replica knows of an unfinished job."""

    requirement: DeviceRequirement
    task: Future[None] | None = None
    was_submitted: bool = False
    unmet_since: float | None = None


class Dispatcher:
    """Submits jobs to Dask. Every replica has one: they all use the same key for a job, so Dask runs it once.

    A job is submitted only when a trainer is free. So jobs start in order, and when a trainer dies, Dask fails only the
    job that it was running.
    """

    def __init__(self, jobs: JobStore, client: Client, settings: Settings, wake: Callable[[], None]) -> None:
        self.jobs, self.client, self.settings, self.wake = jobs, client, settings, wake
        self._tracked: dict[str, TrackedJob] = {}

    def dispatch(self) -> None:
        # A task that ends after this line is left for the next round, whose rows will show how its job ended.
        ended = {tracked.task.key for tracked in self._tracked.values() if tracked.task and tracked.task.done()}
        queue = self.jobs.unfinished()
        self._tracked = {job.id: self._tracked.get(job.id) or self._track(job) for job in queue}
        for job in queue:
            tracked = self._tracked[job.id]
            if tracked.task and tracked.task.key != _key(job):
                tracked.task = None
            elif tracked.task and tracked.task.key in ended:
                task, tracked.task = tracked.task, None
                self._recover(job, task)
                self.wake()  # `queue` is out of date
                return
        if not all(tracked.task for tracked in self._tracked.values()):
            self._admit(queue)

    def _track(self, job: UnfinishedJob) -> TrackedJob:
        return TrackedJob(DeviceRequirement.of(self.jobs.request(job.id)))

    def _admit(self, queue: list[UnfinishedJob]) -> None:
        """Submits each waiting job for which a suitable trainer is free. Dask then chooses among the trainers."""
        trainers, tasks = trainer_resources(self.client.scheduler_info().get("workers", {})), self.client.processing()
        places = {key: address for address in tasks for key in tasks[address] if str(key).startswith(TASK)}
        free = [resources for address, resources in trainers.items() if address not in places.values()]
        for job in queue:
            tracked = self._tracked[job.id]
            is_placed = _key(job) in places
            trainer = None if is_placed else next(filter(tracked.requirement.is_met_by, free), None)
            if trainer:
                free.remove(trainer)
            if trainer and job.tries and not tracked.was_submitted:  # the service restarted, so its tries do not count
                self.jobs.resubmit(job, tries=0)
                self.wake()
            elif not tracked.task and (trainer or is_placed):
                self._submit(job, tracked)
            elif not job.has_started:  # one that has started waits for its kind of trainer to come back
                self._refuse_if_unmet(job, tracked, [*trainers.values()])

    def _submit(self, job: UnfinishedJob, tracked: TrackedJob) -> None:
        tracked.task = self.client.submit(
            run_job, job.id, job.submission, key=_key(job), resources=tracked.requirement.resources
        )
        tracked.was_submitted = True
        fire_and_forget(tracked.task)  # else it would end with the last replica that knows of it
        tracked.task.add_done_callback(lambda _: self.wake())

    def _refuse_if_unmet(self, job: UnfinishedJob, tracked: TrackedJob, trainers: list[Resources]) -> None:
        """Fails a job that needs devices which no trainer has, once it has waited long enough for one."""
        if not trainers or any(map(tracked.requirement.is_met_by, trainers)):
            tracked.unmet_since = None
            return
        tracked.unmet_since = tracked.unmet_since or time.monotonic()
        if self.settings.scheduler:
            should_fail = time.monotonic() - tracked.unmet_since > self.settings.trainer_wait_seconds
        else:
            should_fail = len(trainers) == self.settings.trainers
        if should_fail:
            self._abandon(job, tracked.requirement.refusal(trainers))

    def _recover(self, job: UnfinishedJob, task: Future[None]) -> None:
        """The task has ended and its job has not: the trainer died, or could not write to the catalogue."""
        if task.status in ("cancelled", "lost"):  # the scheduler was away, and may or may not still have the task
            return
        fault = task.exception() if task.status == "error" else None
        if fault is None:
            self.jobs.resubmit(job, tries=0)
        elif not isinstance(fault, KilledWorker):
            self._abandon(job, explained(fault) or _could_not_run(fault))
        else:
            self._after_death(job)

    def _after_death(self, job: UnfinishedJob) -> None:
        if job.tries:  # else the trainer was on its way out before it came to this job
            log.warning("A trainer died", extra=fields(job=job.id, tries=job.tries))
        if job.tries < MAX_TRIES:
            self.jobs.resubmit(job, job.tries)
        else:
            self._abandon(job, _kept_dying(job.tries))

    def _abandon(self, job: UnfinishedJob, error: PricefitError) -> None:
        self.jobs.abandon(job.id, str(error), error.code)
        log.error("Job ended", extra=fields(job=job.id, status="failed", code=error.code))


def _key(job: UnfinishedJob) -> str:
    """The Dask key of the job's present submission. Under an old key, Dask would return the old result."""
    return f"{TASK}{job.id}-{job.submission}"


def _could_not_run(fault: BaseException) -> PricefitError:
    return PricefitError(
        f"Dask could not run the job ({type(fault).__name__}). "
        "In a cluster, the scheduler and every trainer need this version of pricefit installed."
    )


def _kept_dying(tries: int) -> PricefitError:
    return PricefitError(
        f"The trainer died {tries} times on this job with no progress, most likely for want of memory. "
        "Exclude columns that have many levels, or train on fewer rows.",
        "trainer_died",
    )
