"""Notes on how a file was read."""

from pricefit.errors import quoted
from pricefit.schemas import remedies
from pricefit.schemas.common import Note


def file_note(code: str, finding: str, **options: object) -> Note:
    """`options` are the read options that overrule the finding. A value of None leaves the choice to the user."""
    return _note(code, f"{finding}.", None, options)


def column_note(column: str, code: str, finding: str, other_type: str | None = None, **options: object) -> Note:
    """`finding` follows the column's name. Reading the column as `other_type` overrules it, as do `options`."""
    if other_type:
        options["types"] = [f"{column}:{other_type}"]
    return _note(code, f"Column {quoted(column)} {finding}.", column, options)


def _note(code: str, finding: str, column: str | None, options: dict[str, object]) -> Note:
    if not options:
        return Note(code=code, message=finding, column=column)
    return remedies.reread(finding, "If that is wrong", **options).note(code, column)
