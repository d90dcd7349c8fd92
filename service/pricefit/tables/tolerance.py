"""How many bad rows or cells are tolerated, and how they are reported."""

from dataclasses import dataclass, field

from pricefit.errors import quoted

_SHOWN = 5


def are_few(odd: int, cells: int) -> bool:
    """Whether `odd` cells among `cells` are few enough to be mistakes."""
    return odd <= max(1, cells // 10) and 2 * odd < cells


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
