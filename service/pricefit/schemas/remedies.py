"""Advice in two forms: a message for HTTP callers, and a `Remedy` for the console and the command line."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from pricefit.errors import InvalidError, NotFoundError
from pricefit.schemas.common import Note, Remedy


@dataclass(frozen=True)
class Advice:
    remedy: Remedy
    instruction: str
    """What an HTTP caller should do."""

    @property
    def message(self) -> str:
        return self.remedy.worded(self.instruction)

    def note(self, code: str, column: str | None = None) -> Note:
        return Note(code=code, message=self.message, column=column, remedy=self.remedy)

    def invalid(self, code: str, **details: object) -> InvalidError:
        return InvalidError(self.message, code, **details, remedy=self.remedy.model_dump())

    def not_found(self) -> NotFoundError:
        return NotFoundError(self.message, remedy=self.remedy.model_dump())


def reread(finding: str, condition: str | None = None, **options: Any) -> Advice:
    """Read the file with these options. A value of None leaves the choice to the user."""
    remedy = Remedy(action="reread", finding=finding, condition=condition, options=options)
    settings = (name if value is None else f"{name}={value}" for name, value in remedy.settings())
    return Advice(remedy, f"set {' and '.join(settings)}")


def retype(finding: str, condition: str | None, column: str, type: str) -> Advice:
    """Read the file with this column as this type."""
    return reread(finding, condition, types=[f"{column}:{type}"])


def train(finding: str, condition: str | None = None, **options: Any) -> Advice:
    """Send the job's request again with these options. A list adds to the one in the request."""
    remedy = Remedy(action="train", finding=finding, condition=condition, options=options)
    settings = (f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in options.items())
    return Advice(remedy, f"train again with {' and '.join(settings)}.")


def promote(finding: str, condition: str, model: str, version: int | None) -> Advice:
    """A version of None leaves the choice to the user."""
    options = {"model": model, "version": version}
    remedy = Remedy(action="promote", finding=finding, condition=condition, options=options)
    return Advice(remedy, f'PUT {{"version": {version or "NUMBER"}}} to /models/{model}/live.')


def look_up(finding: str, items: Literal["datasets", "jobs", "models"], model: str | None = None) -> Advice:
    """List the items, or one model's versions."""
    remedy = Remedy(action="list", finding=finding, options={"items": items} | ({"model": model} if model else {}))
    return Advice(remedy, f"GET /{items}{f'/{model}' if model else ''} lists them.")
