"""Hands the catalogue's unfinished jobs to Dask, and decides what a trainer's death means for its job."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from distributed import Client, Future, KilledWorker, fire_and_forget

from pricefit.errors import PricefitError, explained
from pricefit.jobs.routing import Demand, Resources, offers_in
from pricefit.jobs.worker import run_job
from pricefit.logs import fields
from pricefit.settings import Settings
from pricefit.store.jobs import Due, JobStore

log = logging.getLogger(__name__)

MOST_TRIES = 3
TASK = "train-"


@dataclass
class Ticket:
    """What this replica knows of an unfinished job."""

    demand: Demand
    task: "Future[None] | None" = None
    was_followed: bool = False
    unmet_since: float | None = None


class Dispatcher:
    """Every replica has one, and none leads: all submit a job under one key, which Dask runs once.

    Dask is given one job a trainer and no more, so jobs start in order and none that waits is blamed for a death.
    """

    def __init__(self, jobs: JobStore, client: Client, settings: Settings, wake: Callable[[], None]) -> None:
        self.jobs, self.client, self.settings, self.wake = jobs, client, settings, wake
        self._tickets: dict[str, Ticket] = {}

    def dispatch(self) -> None:
        # A task that ends after this line is left for the next round, whose rows will show how its job ended.
        ended = {ticket.task.key for ticket in self._tickets.values() if ticket.task and ticket.task.done()}
        due = self.jobs.unfinished()
        self._tickets = {each.job: self._tickets.get(each.job) or self._ticket(each) for each in due}
        for each in due:
            ticket = self._tickets[each.job]
            if ticket.task and ticket.task.key != _key(each):
                ticket.task = None
            elif ticket.task and ticket.task.key in ended:
                task, ticket.task = ticket.task, None
                self._recover(each, task)
                self.wake()  # `due` is out of date
                return
        if not all(ticket.task for ticket in self._tickets.values()):
            self._admit(due)

    def _ticket(self, due: Due) -> Ticket:
        return Ticket(Demand.of(self.jobs.request(due.job)))

    def _admit(self, due: list[Due]) -> None:
        """Dask chooses the trainer. A job is only held back until one that suits it is free."""
        offers, tasks = offers_in(self.client.scheduler_info().get("workers", {})), self.client.processing()
        places = {key: address for address in tasks for key in tasks[address] if str(key).startswith(TASK)}
        free = [offer for address, offer in offers.items() if address not in places.values()]
        for each in due:
            ticket = self._tickets[each.job]
            is_placed = _key(each) in places
            seat = None if is_placed else next(filter(ticket.demand.is_met_by, free), None)
            if seat:
                free.remove(seat)
            if seat and each.tries and not ticket.was_followed:  # a restart cut it short, which is not its fault
                self.jobs.resubmit(each, tries=0)
                self.wake()
            elif not ticket.task and (seat or is_placed):
                self._submit(each, ticket)
            elif not each.has_started:  # one that has started waits for its kind of trainer to come back
                self._refuse_if_unmet(each, ticket, [*offers.values()])

    def _submit(self, due: Due, ticket: Ticket) -> None:
        ticket.task = self.client.submit(
            run_job, due.job, due.submission, key=_key(due), resources=ticket.demand.resources
        )
        ticket.was_followed = True
        fire_and_forget(ticket.task)  # else it would end with the last replica that knows of it
        ticket.task.add_done_callback(lambda _: self.wake())

    def _refuse_if_unmet(self, due: Due, ticket: Ticket, offers: list[Resources]) -> None:
        if not offers or any(map(ticket.demand.is_met_by, offers)):
            ticket.unmet_since = None
            return
        ticket.unmet_since = ticket.unmet_since or time.monotonic()
        if self.settings.scheduler:
            is_hopeless = time.monotonic() - ticket.unmet_since > self.settings.trainer_wait_seconds
        else:
            is_hopeless = len(offers) == self.settings.trainers
        if is_hopeless:
            self._abandon(due, ticket.demand.refusal(offers))

    def _recover(self, due: Due, task: "Future[None]") -> None:
        """The task has ended and its job has not: the trainer died, or could not write to the catalogue."""
        if task.status in ("cancelled", "lost"):  # the scheduler was away, and may or may not still have the task
            return
        fault = task.exception() if task.status == "error" else None
        if fault is None:
            self.jobs.resubmit(due, tries=0)
        elif not isinstance(fault, KilledWorker):
            self._abandon(due, explained(fault) or _could_not_run(fault))
        else:
            self._after_death(due)

    def _after_death(self, due: Due) -> None:
        if due.tries:  # else the trainer was on its way out before it came to this job
            log.warning("A trainer died", extra=fields(job=due.job, tries=due.tries))
        if due.tries < MOST_TRIES:
            self.jobs.resubmit(due, due.tries)
        else:
            self._abandon(due, _kept_dying(due.tries))

    def _abandon(self, due: Due, error: PricefitError) -> None:
        self.jobs.abandon(due.job, str(error), error.code)
        log.error("Job ended", extra=fields(job=due.job, status="failed", code=error.code))


def _key(due: Due) -> str:
    """Under an old key, Dask would give back the old result without running anything."""
    return f"{TASK}{due.job}-{due.submission}"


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
