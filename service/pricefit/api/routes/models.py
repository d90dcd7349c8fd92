"""/models"""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path

from pricefit.api.bodies import StrictRoute
from pricefit.api.errors import replies
from pricefit.api.routes.datasets import opened
from pricefit.api.service import Paging, Service, TheService
from pricefit.schemas.common import VersionNumber
from pricefit.schemas.models import Evaluation, EvaluationRequest, Form, Holdout, Model, Models, Promotion, Version
from pricefit.serving.form import form_of
from pricefit.serving.valuation.evaluation import evaluate, holdout

router = APIRouter(prefix="/models", tags=["Models"], route_class=StrictRoute, responses=replies(404))


async def _number(version: Annotated[VersionNumber | Literal["live"], Path(examples=["live"])]) -> int | None:
    return None if version == "live" else version


Number = Annotated[int | None, Depends(_number)]


@router.get("")
def list_models(page: Paging, service: TheService) -> Models:
    """Newest first."""
    return Models(models=service.store.models.page(page))


@router.get("/{name}")
def get_model(name: str, service: TheService) -> Model:
    """The model's versions, newest first, and which is live."""
    model = service.store.models.get(name)
    service.registry.refresh()
    return model


@router.put("/{name}/live", responses=replies(400, 413))
def promote(name: str, promotion: Promotion, service: TheService) -> Model:
    """Promotes or rolls back. The version is loaded first, so a damaged one never goes live."""
    service.registry.load(name, promotion.version)
    service.store.models.promote(name, promotion.version)
    return get_model(name, service)


@router.delete("/{name}", status_code=204)
def delete_model(name: str, service: TheService) -> None:
    """Deletes every version. Their numbers are never reused."""
    service.store.models.delete(name)
    service.registry.refresh()


@router.get("/{name}/versions/{version}")
def get_version(name: str, number: Number, service: TheService) -> Version:
    """The version's features, coefficients, accuracy and warnings."""
    return service.store.models.version(name, number).version


@router.delete("/{name}/versions/{version}", status_code=204, responses=replies(409))
def delete_version(name: str, number: Number, service: TheService) -> None:
    """Refused for the live version."""
    service.store.models.delete_version(name, number)
    service.registry.refresh()


@router.post("/{name}/versions/{version}/evaluate", responses=replies(400, 409, 413))
async def evaluate_version(name: str, number: Number, request: EvaluationRequest, service: TheService) -> Evaluation:
    """Scores the version on another table, leaving out the rows that it was trained on, and says if it still holds."""
    return await service.limits.tables.run(_evaluate, name, number, request, service)


def _evaluate(name: str, number: int | None, request: EvaluationRequest, service: Service) -> Evaluation:
    against = service.registry.load(name, request.against) if request.against else None
    with opened(service, request.dataset) as table:
        return evaluate(service.registry.load(name, number), table, against, request.by)


@router.get("/{name}/versions/{version}/holdout")
def get_holdout(name: str, number: Number, service: TheService) -> Holdout:
    """A sample of held-out actual and predicted values, for plots."""
    return holdout(service.registry.load(name, number).pricer)


@router.get("/{name}/schema")
def get_schema(name: str, service: TheService) -> Form:
    """What a form needs: the live version's fields, their ranges and common levels, and an example."""
    loaded = service.registry.load(name, None)
    return form_of(loaded.stored.version, loaded.pricer.estimator)
