"""Finds the rows that are one sale, as the plots of one deed are, each listed with the whole price."""

from dataclasses import replace

import numpy as np

from pricefit.model.data.sales import Fingerprints
from pricefit.model.fields import Floats
from pricefit.schemas.jobs import JobOptions
from pricefit.tables.table import Table
from pricefit.training.data.profile import Profile
from pricefit.training.data.split import distinct_count, scramble

LOOKED_AT = 8_192
LARGEST_GROUP = 0.02
"""As a share of the rows. More rows than this with one price and date are sales at a list price."""


def with_groups(profile: Profile, options: JobOptions) -> Profile:
    """A group is the rows that share a value of `group_by`, or by default a price and a date, or a price and an id."""
    table, prices = profile.sales.table, profile.all_targets
    name = options.group_by or (None if profile.fields.classes else _column_of_sales(table, options))
    if name is None:
        return profile
    values = profile.column(name)
    keys = _keys(values, 0 if options.group_by else prices)
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    is_grouped = ~np.isnan(values) & (bool(options.group_by) | (sizes[groups] <= max(10, LARGEST_GROUP * len(keys))))
    keys = np.where(is_grouped, keys, profile.all_fingerprints)
    if name not in profile.fields.names:  # identical rows must stay together, even if that column parts them
        _, first, copy_of = np.unique(profile.all_fingerprints, return_index=True, return_inverse=True)
        keys = keys[first[copy_of]]
    # Round prices make some rows share a price and a date by chance, as they would if the dates were shuffled.
    sales, by_chance = (
        distinct_count(np.where(is_grouped, _keys(each, prices), profile.all_fingerprints))
        for each in (values, np.random.default_rng(0).permutation(values))
    )
    rows_per_sale = by_chance / sales * distinct_count(profile.all_fingerprints) / len(keys)
    if not options.group_by:  # a sale's rows follow one another, and separate sales at one list price do not
        rows_per_sale = min(rows_per_sale, len(keys) / (np.count_nonzero(np.diff(keys)) + 1))
    return replace(profile, all_groups=keys, rows_per_sale=max(1, rows_per_sale))


def _column_of_sales(table: Table, options: JobOptions) -> str | None:
    """The date, or else the column whose repeated values most often come with one price."""
    names = [column.name for column in table.columns if column.name != options.target]
    if dates := [name for name in names if table.reading(name).type == "date"]:
        return options.time or dates[0]
    prices = _first_values(table, options.target)
    if len(np.unique(prices)) > 0.95 * len(prices):
        return None
    found = {}
    for name in names:
        values = _first_values(table, name)
        count = len(np.unique(values))
        if len(values) / 20 <= count <= 0.95 * len(values) and distinct_count(_keys(values, prices)) <= 1.02 * count:
            found[name] = count
    return min(found, key=found.__getitem__, default=None)


def _first_values(table: Table, name: str) -> Floats:
    if table.reading(name).type == "category":
        return next(table.chunks([], [name], LOOKED_AT)).codes[:, 0].astype(float)
    return next(table.chunks([name], [], LOOKED_AT)).numbers[:, 0]


def _keys(values: Floats, prices: Floats | int) -> Fingerprints:
    return scramble(scramble((values + 0.0).view(np.uint64), 1) ^ np.asarray(prices, float).view(np.uint64), 2)
