"""The evidence for a price. These routes read the table that a version was trained on, so they need the API key."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query

from pricefit.api.bodies import StrictRoute
from pricefit.api.errors import replies
from pricefit.api.routes.datasets import opened
from pricefit.api.routes.models import Number
from pricefit.api.service import Paging, Service, TheService
from pricefit.errors import ConflictError, NotFoundError
from pricefit.jobs.submit import table_of
from pricefit.model.data.sales import digest_of
from pricefit.schemas.common import Page
from pricefit.schemas.jobs import UNFINISHED, JobOptions, SetAside
from pricefit.schemas.models import IndexPoint, PriceIndex, Report
from pricefit.schemas.predictions import Comparables, ComparablesRequest
from pricefit.serving.pricer import Pricer
from pricefit.serving.registry import Loaded
from pricefit.serving.valuation.comparables import SalesIndex
from pricefit.serving.valuation.report import by_column, by_value
from pricefit.serving.valuation.set_aside import set_aside
from pricefit.tables.table import Table

router = APIRouter(tags=["Valuation"], route_class=StrictRoute, responses=replies(404, 409))
VERSION = "/models/{name}/versions/{version}"


class ReportOptions(Page):
    by: str | None = None


@router.post(f"{VERSION}/comparables", responses=replies(400, 413))
async def find_comparables(name: str, number: Number, request: ComparablesRequest, service: TheService) -> Comparables:
    """The table's sales that are most like the instance, each with its price adjusted to the instance."""

    def find() -> Comparables:
        loaded = service.registry.load(name, number)
        with _table(service, loaded.stored.request, loaded) as table, np.errstate(all="ignore"):
            if not (held := _indexes(loaded.pricer)):
                held.append(SalesIndex(loaded.pricer, table, loaded.stored.version.importance))
            return Comparables(comparables=held[0].comparables(request.instance, request.count))

    return await service.limits.listings.run(find)


@router.get(f"{VERSION}/report")
async def get_report(
    name: str, number: Number, options: Annotated[ReportOptions, Query()], service: TheService
) -> Report:
    """Metrics on the held-out rows: by a column of the table, or else by ten bands of value, the cheapest first."""

    def report() -> Report:
        loaded = service.registry.load(name, number)
        if options.by is None:
            outcomes, groups = by_value(loaded.pricer)
        else:
            with _table(service, loaded.stored.request, loaded) as table:
                outcomes, groups = by_column(loaded.pricer, table, options.by)
        return Report(
            groups=[outcomes.take(places).group(label) for label, places in groups[options.offset :][: options.limit]]
        )

    return await service.limits.tables.run(report)


@router.get(f"{VERSION}/index")
async def get_index(name: str, number: Number, service: TheService) -> PriceIndex:
    """The market's level each month, for a constant mix of items. The last month's is 1."""
    levels = await service.limits.tables.run(
        lambda: service.registry.load(name, number).pricer.estimator.market.monthly()
    )
    return PriceIndex(index=[IndexPoint(period=period, value=value) for period, value in levels.items()])


@router.get("/jobs/{id}/set_aside")
async def get_set_aside(id: str, page: Paging, service: TheService) -> SetAside:
    """The rows that the job did not train on, in the table's order, each with its reason."""

    def listed() -> SetAside:
        job, outliers = service.store.jobs.get(id), np.empty(0, int)
        if job.status in UNFINISHED:
            raise ConflictError("The job has not ended, so it may yet set rows aside.", "job_unfinished")
        if job.version:
            outliers = service.registry.load(job.model, job.version).pricer.training.outliers
        with _table(service, job.options) as table:
            return SetAside(set_aside=set_aside(table, job.options.target, outliers, page))

    return await service.limits.listings.run(listed)


@contextmanager
def _table(service: Service, options: JobOptions, loaded: Loaded | None = None) -> Iterator[Table]:
    """Yields the table as the job saw it, with its datasets joined and its `where` applied."""
    gone = ConflictError("The table that this was trained on is no longer in the store.", "dataset_gone")
    try:
        with ExitStack() as stack:
            for id in options.datasets:
                stack.enter_context(opened(service, id))
            table = table_of(service.store, options)
            if loaded and digest_of(table) != loaded.stored.version.table_digest:
                raise gone
            yield table
    except NotFoundError:
        raise gone from None


@lru_cache(maxsize=2)
def _indexes(_pricer: Pricer) -> list[SalesIndex]:
    """Returns a list in which to cache the version's index. An index holds a whole table, so only two are kept."""
    return []
