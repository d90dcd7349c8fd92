"""How many bad rows or cells are tolerated, and how they are reported."""

import re
from dataclasses import dataclass, field

from pricefit.errors import quoted

MANY_TIMES = 5
"""A word that occurs so often among numbers is unlikely to be a typing mistake."""

_SHOWN = 5
_PLACEHOLDER = re.compile(
    r"""\b(
        p\.?o\.?a | tb[acd] | ask | call | contact | [ei]nquire | negotiable | on\ (request|application)
        | unk | un(known|specified|disclosed|available) | withheld | pending | n[./]?[cdk] | x{2,} | error | blank
        | not\ (known|given|stated|specified|provided|listed|recorded|reported|disclosed|applicable|set|sure)
        | no\ (data|info\w*|value) | (sem|sin)\ (info\w*|da[dt]os?) | n[ãa]o\ informado | consult\w*
        | anfrage | keine\ angaben? | unbekannt | sur\ demande | inconnue? | desconocido
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)


def are_few(odd: int, cells: int) -> bool:
    """Whether `odd` cells among `cells` are few enough to be mistakes."""
    return odd <= max(1, cells // 10) and 2 * odd < cells


def is_placeholder(text: str) -> bool:
    """Whether the text only says that the value is not given, as "POA" and "ask agent" do."""
    return bool(_PLACEHOLDER.search(text)) or not any(map(str.isalnum, text))


@dataclass
class Occurrences:
    """A count, and the first few by row."""

    count: int = 0
    first: list[tuple[int, str]] = field(default_factory=list)

    def add(self, row: int, text: str) -> None:
        self.count += 1
        if len(self.first) < _SHOWN:
            self.first.append((row, text))

    def __str__(self) -> str:
        shown = ", ".join(f"row {row} {quoted(text)}" if text else f"row {row}" for row, text in self.first)
        more = self.count - len(self.first)
        return f"{shown} and {more:,} more" if more else shown
