"""Rows and cells that do not fit, and how they are reported."""

from dataclasses import dataclass, field

from pricefit.errors import quoted

_SHOWN = 5


def are_few(strays: int, cells: int) -> bool:
    """Whether so many misfits among so many cells are accidents rather than the column's nature."""
    return strays <= max(1, cells // 10) and 2 * strays < cells


@dataclass
class Misfits:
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
