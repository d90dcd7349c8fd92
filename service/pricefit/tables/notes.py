"""Notes on how a file was read. Advice on which option to set is worded here and nowhere else."""

from pricefit.errors import quoted
from pricefit.schemas.common import Note


def advice(**options: object) -> str:
    """The sentence that offers these read options. A value of None leaves the choice to the user."""
    settings = (
        name if value is None else f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in options.items()
    )
    return f" If that is wrong, set {' and '.join(settings)}" if options else ""


def file_note(code: str, finding: str, **options: object) -> Note:
    """`options` are the read options that overrule the finding."""
    return Note(code=code, message=f"{finding}.{advice(**options)}")


def column_note(column: str, code: str, finding: str, other_type: str | None = None, **options: object) -> Note:
    """`finding` follows the column's name. Reading the column as `other_type` overrules it, as do `options`."""
    if other_type:
        options["types"] = f"{column}:{other_type}"
    return Note(code=code, message=f"Column {quoted(column)} {finding}.{advice(**options)}", column=column)
