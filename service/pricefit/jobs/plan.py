"""Checks a job's options against its table and fills in what was left to us, before it joins the queue."""

import math
import re
from collections.abc import Iterator

import numpy as np

from pricefit.errors import InvalidError, did_you_mean, quoted
from pricefit.model.data.classes import FEW_CLASSES, classes_of
from pricefit.schemas import remedies
from pricefit.schemas.datasets import Column
from pricefit.schemas.jobs import INTERCEPT, JobOptions
from pricefit.schemas.kinds import KINDS
from pricefit.settings import Settings
from pricefit.tables.parse.cells import name_key
from pricefit.tables.table import Table

LARGEST_NUMBER = 1e100
MAX_HISTORY_POINTS = 1_000_000
SALE_DATE = re.compile(r"sale|sold|clos|transact|transfer|purchas|deed|vente|verkauf|venta", re.IGNORECASE)
OTHER_DATE = re.compile(
    r"buil[dt]|birth|regist|renov|remod|manufact|construct|expir|lease|launch|warrant", re.IGNORECASE
)


def plan(options: JobOptions, table: Table, settings: Settings) -> JobOptions:
    target = table.column(options.target)
    rows = table.rows - target.missing
    if options.where and (rows := int(np.count_nonzero(~np.isnan(table.values(target.name))))) < 2:
        listed = ", ".join(map(quoted, options.where))
        message = f"where: too few rows with a target meet the conditions on {listed}: {rows}."
        raise InvalidError(message, "no_rows", column=next(iter(options.where)))
    kind = _kind(options, table, target, rows)
    features = _features(options, table, target)
    columns = {
        "target": target.name,
        "features": features,
        "time": _time(options, table, features),
        **_directions(options, table, features, kind),
        "group_by": options.group_by and table.column(options.group_by).name,
        "split_by": _split_by(options, table),
    }
    planned = options.model_copy(update={"kind": kind, **columns, **_method(options, kind, rows)})
    if conflict := next(_conflicts(options, planned, settings), None):
        raise conflict.invalid("conflicting_options")
    _check_weight_names(planned)
    return planned


def _kind(options: JobOptions, table: Table, target: Column, rows: int) -> str:
    type = table.reading(target.name).type
    if rows < 2:
        causes = "".join(f". {note.message.rstrip('.')}" for note in table.notes if note.column == target.name)
        raise _bad_column(target, f"needs a value in at least two rows to be the target{causes}")
    if type == "date":
        raise _bad_column(target, "holds dates, but the target must be a number or a class")
    if type == "category" or options.traits.always_classifies:
        if options.traits.for_classes is None:
            finding = f"Column {quoted(target.name)} holds text, but a linear model needs numbers."
            advice = remedies.retype(finding, "If it holds amounts", target.name, "number")
            if (target.distinct or 0) <= FEW_CLASSES:
                advice = remedies.train(finding, "If it holds classes", kind="logistic")
            raise advice.invalid("unusable_column", column=target.name)
        classes_of(table, target.name)
        return options.traits.for_classes
    # These options refer to the table's own columns and units. `auto` replaces those, so such a job is linear.
    is_textbook = options.scaling == "none" or isinstance(options.initial_weights, dict) or not options.intercept
    return "linear" if options.traits.learns_features and is_textbook else options.kind


def _features(options: JobOptions, table: Table, target: Column) -> list[str]:
    if options.features is None:
        columns = [c for c in table.columns if c.type != "id" and c.missing < table.rows and c != target]
    else:
        columns = [table.column(name) for name in options.features]
    if target in columns:
        raise _bad_column(target, "is the target, so it cannot be among the features")
    excluded = {table.column(name).name for name in options.exclude}
    columns = [column for column in columns if column.name not in excluded]
    if not columns:
        finding = "No column is left to predict from."
        ids = [each.name for each in table.columns if each.type == "id" and each.name not in excluded | {target.name}]
        if ids:
            finding += f" Column {quoted(ids[0])} was taken for an identifier."
            advice = remedies.retype(finding, "If that is wrong", ids[0], table.reading(ids[0]).type)
            raise advice.invalid("no_features")
        raise InvalidError(finding, "no_features")
    for column in (*columns, target):
        if column.missing == table.rows:
            raise _bad_column(column, "is empty")
        if any(isinstance(end, float) and abs(end) > LARGEST_NUMBER for end in (column.min, column.max)):
            raise _bad_column(column, f"holds a number beyond {LARGEST_NUMBER:g}, whose square cannot be computed")
    return list(dict.fromkeys(column.name for column in columns))


def _split_by(options: JobOptions, table: Table) -> str | None:
    if options.split_by is None:
        return None
    column = table.column(options.split_by)
    if table.reading(column.name).type == "category":
        raise _bad_column(column, "holds text, but split_by needs dates")
    return column.name


def _directions(options: JobOptions, table: Table, features: list[str], kind: str) -> dict[str, list[str]]:
    rising, falling = ([*map(table.column, names)] for names in (options.increasing, options.decreasing))
    for column in (*rising, *falling):
        if column.name not in features or table.reading(column.name).type == "category":
            raise _bad_column(
                column, "cannot be increasing or decreasing, since it is not a number or a date among the features"
            )
        if column in rising and column in falling:
            raise _bad_column(column, "cannot be both increasing and decreasing")
        if KINDS[kind].is_network or KINDS[kind].always_classifies:
            raise _bad_column(
                column, f'cannot be held to one direction by kind "{kind}". Use "auto" or "linear" on prices'
            )
    return {"increasing": [each.name for each in rising], "decreasing": [each.name for each in falling]}


def _time(options: JobOptions, table: Table, features: list[str]) -> str | None:
    """By default, the date feature that is named like a sale's, or else the latest that is not named otherwise."""
    if "time" in options.model_fields_set:
        column = table.column(options.time) if options.time else None
        if column and (column.type != "date" or column.name not in features):
            raise _bad_column(column, "cannot be the time of sale, which must be a date among the features")
        return column.name if column else None
    dates = [column for column in map(table.column, features) if column.type == "date"]
    dates = [column for column in dates if SALE_DATE.search(column.name) or not OTHER_DATE.search(column.name)]
    chosen = max(
        dates, key=lambda each: (bool(SALE_DATE.search(each.name)), str(each.max), str(each.min)), default=None
    )
    return chosen.name if chosen else None


def _method(options: JobOptions, kind: str, rows: int) -> dict[str, object]:
    """The defaults that depend on other options. The trainer chooses the rate, which depends on the rows."""
    # Descent converges quickly on whitened features.
    is_whitened = KINDS[kind].learns_features and options.scaling == "auto" and not options.l1
    defaults: dict[str, object] = {"optimizer": "sgd" if is_whitened or _descent_options(options) else "direct"}
    defaults["l2"] = None if KINDS[kind].learns_features else 0.0
    if options.restarts > 1:
        defaults["initial_weights"] = "random"
    if options.traits.learns_features and KINDS[kind].always_classifies:
        defaults["l2"] = 0.5 / rows  # a standard normal prior on each weight
    defaults |= KINDS[kind].defaults(rows, options.batch_size, options.epochs)
    return {name: value for name, value in defaults.items() if getattr(options, name) is None}


def _descent_options(options: JobOptions) -> list[str]:
    """The names of the given options that apply only to gradient descent."""
    names = ("learning_rate", "epochs", "batch_size", "initial_weights", "patience", "continue_from")
    several = [name for name in ("restarts", "replicas") if getattr(options, name) > 1]
    return [name for name in names if getattr(options, name) is not None] + several


def _conflicts(asked: JobOptions, planned: JobOptions, settings: Settings) -> Iterator[remedies.Advice]:
    """Each pair of options that cannot both hold, with a change that resolves it."""
    is_direct, is_network = planned.optimizer == "direct", planned.traits.is_network
    is_random, epochs = planned.initial_weights == "random", asked.epochs or 0
    named = asked.initial_weights if isinstance(asked.initial_weights, dict) else {}
    if epochs > settings.max_epochs:
        finding = f"epochs may be at most {settings.max_epochs:,} (PRICEFIT_MAX_EPOCHS)."
        yield remedies.train(finding, epochs=settings.max_epochs)
    if asked.report_every and epochs // asked.report_every > MAX_HISTORY_POINTS:
        finding = f"That would be over {MAX_HISTORY_POINTS:,} history points."
        yield remedies.train(finding, report_every=math.ceil(epochs / MAX_HISTORY_POINTS))
    if is_direct and is_network:
        yield remedies.train("A network has no direct solution.", optimizer="adam")
    if is_direct and (unused := _descent_options(asked)):
        finding = f'The "direct" optimizer takes no steps, so it has no use for {", ".join(unused)}.'
        yield remedies.train(finding, "To take steps", optimizer="sgd")
    if asked.hidden_layers and not is_network:
        yield remedies.train("Only a network has hidden_layers.", "For a network", kind="mlp")
    if is_network and not is_random:
        yield remedies.train("A network's units stay alike unless they start at random.", initial_weights="random")
    if is_network and not asked.intercept:
        yield remedies.train("A network always has biases, so intercept cannot be false.", intercept=True)
    if asked.restarts > 1 and not is_random:
        yield remedies.train("restarts from the same start are all alike.", initial_weights="random")
    if not asked.intercept and any(name_key(name).endswith(INTERCEPT) for name in named):
        finding = f"initial_weights names {quoted(INTERCEPT)}, but intercept is false."
        yield remedies.train(finding, "To have one", intercept=True)
    if asked.validation == 0 and asked.split_by is not None:
        finding = "split_by chooses the rows to hold out, but validation is 0."
        yield remedies.train(finding, "To hold some out", validation=0.2)
    if asked.validation == 0 and asked.patience is not None and asked.continue_from is None:
        finding = "patience watches the held-out rows, but validation is 0."
        yield remedies.train(finding, "To hold some out", validation=0.2)


def _check_weight_names(options: JobOptions) -> None:
    """Each must at least name a feature. Only the trainer knows which levels get a weight."""
    known = [INTERCEPT, *(options.features or [])]
    pattern = re.compile(rf"(.*:)?({'|'.join(re.escape(name_key(name)) for name in known)})(=.*)?", re.DOTALL)
    for name in options.initial_weights if isinstance(options.initial_weights, dict) else ():
        if not pattern.fullmatch(name_key(name)[:1000]):
            message = f"initial_weights: the model has no weight {quoted(name)}. {did_you_mean(name, known)}"
            raise InvalidError(message, "unknown_weight", field="initial_weights")


def _bad_column(column: Column, fault: str) -> InvalidError:
    return InvalidError(f"Column {quoted(column.name)} {fault}.", "unusable_column", column=column.name)
