"""Whether a new version replaces the live one."""

from pricefit.errors import DamagedError, NotFoundError, quoted
from pricefit.jobs.submit import table_of
from pricefit.model.saved import SavedVersion
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Findings
from pricefit.serving.evaluation import challenge, is_comparable
from pricefit.serving.pricer import Pricer
from pricefit.store.models import Verdict
from pricefit.store.store import Store
from pricefit.tables.cells import name_key
from pricefit.tables.table import Table


def judge(store: Store, options: JobOptions, new: Findings, draft: SavedVersion) -> Verdict:
    if options.promote != "auto":
        return Verdict(options.promote)
    try:
        live = store.models.version(options.model, None)
    except NotFoundError:
        return Verdict(True)
    reason = _would_break_callers(new, live.version) or _unconverged(new)
    # Errors on the latest rows are a forecast's, and would lose to the live version's for that alone.
    if reason is None and not (options.split_by and new.rows >= live.version.rows):
        reason = _less_accurate(draft, SavedVersion(live.folder), table_of(store, options))
    return Verdict(reason is None, live.version.version, reason)


def _would_break_callers(new: Findings, live: Findings) -> str | None:
    if name_key(new.target) != name_key(live.target):
        return f"it predicts {quoted(new.target)}, and the live version {quoted(live.target)}"
    if bool(new.classes) != bool(live.classes):
        return "one of it and the live version predicts classes, and the other numbers"
    known = {name_key(feature.name) for feature in live.features}
    if added := [feature.name for feature in new.features if name_key(feature.name) not in known]:
        return f"it needs fields that the live version does not: {', '.join(map(quoted, added[:10]))}"
    return None


def _less_accurate(draft: SavedVersion, live: SavedVersion, table: Table) -> str | None:
    try:
        challenger, holder = Pricer(draft), Pricer(live)
        comparison = challenge(challenger, holder, table) if is_comparable(challenger, holder) else None
    except DamagedError:  # any version is better than one that cannot be loaded
        return None
    if comparison is None or not comparison.is_clearly_worse:
        return None
    return f"on {comparison.rows:,} unseen rows, it errs {comparison.ratio:.3g} times as much"


def _unconverged(new: Findings) -> str | None:
    return "it did not converge" if any(note.code == "not_converged" for note in new.warnings) else None
