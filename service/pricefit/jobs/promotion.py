"""Whether a new version replaces the live one."""

from pricefit.errors import NotFoundError, quoted
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Findings
from pricefit.store.models import Verdict
from pricefit.store.store import Store
from pricefit.tables.cells import name_key


def judge(store: Store, options: JobOptions, new: Findings) -> Verdict:
    if options.promote != "auto":
        return Verdict(options.promote)
    try:
        live = store.models.version(options.model, None).version
    except NotFoundError:
        return Verdict(True)
    reason = _would_break_callers(new, live) or _unconverged(new)
    return Verdict(reason is None, live.version, reason)


def _would_break_callers(new: Findings, live: Findings) -> str | None:
    if name_key(new.target) != name_key(live.target):
        return f"it predicts {quoted(new.target)}, and the live version {quoted(live.target)}"
    if bool(new.classes) != bool(live.classes):
        return "one of it and the live version predicts classes, and the other numbers"
    known = {name_key(feature.name) for feature in live.features}
    if added := [feature.name for feature in new.features if name_key(feature.name) not in known]:
        return f"it needs fields that the live version does not: {', '.join(map(quoted, added[:10]))}"
    return None


def _unconverged(new: Findings) -> str | None:
    return "it did not converge" if any(note.code == "not_converged" for note in new.warnings) else None
