"""What requests and replies of every kind share."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
VersionNumber = Annotated[int, Field(ge=1, lt=2**31)]


def optional(description: str | None = None) -> Any:
    """A field that a reply leaves out when it is None."""
    return Field(None, description=description, exclude_if=lambda value: value is None)


class Request(BaseModel):
    """An unknown option is refused, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True)


class Remedy(Reply):
    """The advice of a message, as data."""

    action: Literal["reread", "train", "promote", "list"]
    options: dict[str, Any] = Field(description="What to do it with. A null is for the user to choose.")
    finding: str = Field(description="The message without its advice.")
    condition: str | None = optional('When the advice applies, such as "If that is wrong".')

    def worded(self, instruction: str) -> str:
        """The whole message, with one interface's instruction."""
        advice = f"{self.condition}, {instruction}" if self.condition else instruction[0].upper() + instruction[1:]
        return f"{self.finding} {advice}"

    def settings(self) -> Iterator[tuple[str, str | None]]:
        """Each option's name and its value as text, once for each item of a list."""
        for name, value in self.options.items():
            for item in value if isinstance(value, list) else [value]:
                yield name, item if item is None or isinstance(item, str) else json.dumps(item)


class Note(Reply):
    """A guess that was made, or a reason for doubt."""

    code: str
    message: str
    column: str | None = optional()
    columns: list[str] | None = optional()
    remedy: Remedy | None = optional()


class Error(Reply):
    """What is wrong and what to do. Further fields name the `field`, `column`, `row` or `value` at fault."""

    model_config = ConfigDict(
        extra="allow", json_schema_extra={"examples": [{"error": 'There is no job "4f2a".', "code": "not_found"}]}
    )

    error: str
    code: str
    remedy: Remedy | None = optional()


class Page(Request):
    limit: int = Field(100, ge=1, le=10_000, description="The most items to return.")
    offset: int = Field(0, ge=0, lt=2**62, description="The number of items to skip.")


class Health(Reply):
    status: Literal["ok"] = "ok"
