"""From a column's sample to its type and parser, with a note for each guess."""

import re
from dataclasses import replace

from pricefit.tables.infer import name_hints
from pricefit.tables.infer.dates import infer_dates
from pricefit.tables.infer.numbers import infer_numbers
from pricefit.tables.infer.numeric_dates import are_numeric_dates
from pricefit.tables.infer.samples import ColumnSample, FileLocale, InferredType
from pricefit.tables.notes import column_note
from pricefit.tables.parse.cells import YES_NO, ColumnParser, level_key

_CAPITALS = re.compile("[A-Z]{2,5}")


def infer_type(sample: ColumnSample, locale: FileLocale) -> InferredType:
    hints = sample.hints
    match hints.type or (hints.like and hints.like.type):
        case "number":
            return infer_numbers(sample, locale)
        case "date":
            return infer_dates(sample, locale)
        case "category":
            return InferredType("category", hints.like) if hints.like else _as_category(sample)
        case "id":
            return _as_id(sample)
    return _by_name(sample) or _by_values(sample, locale)


def _by_name(sample: ColumnSample) -> InferredType | None:
    """The type of a column that holds postcodes, ids or codes, though they may look like numbers. Otherwise None."""
    name, labels = sample.hints.name, sample.labels
    if not labels or (name_hints.are_long_codes(labels) and are_numeric_dates(name, labels)):
        return None
    keys = name_hints.named_key(name) and all(text.removesuffix(".0").isdecimal() for text in labels)
    if name_hints.named_postcode(name):
        inferred, code, finding = _as_category(sample), "postcode", "holds postcodes, so it is a category"
    elif name_hints.is_id(name, labels, sample.hints.unnamed_index):
        inferred, code, finding = _as_id(sample), "id", "only tells rows apart, so it is not a feature"
    elif keys or name_hints.are_padded_codes(labels) or name_hints.are_long_codes(labels):
        inferred = InferredType("category", ColumnParser(type="category"))
        code, finding = "codes", "holds codes rather than amounts, so it is a category"
    else:
        return None
    # Offer only a type that the cells can be read as.
    are_numbers = 2 * sum(count for each, count in sample.numerals if not each.unit) > labels.total()
    other = "number" if are_numbers else "category" if code == "id" else None
    return replace(inferred, notes=(column_note(name, code, finding, other),))


def _by_values(sample: ColumnSample, locale: FileLocale) -> InferredType:
    name = sample.hints.name
    if not sample.labels:
        return InferredType("number", ColumnParser(type="number"))
    if _may_be_dates(sample):
        dates = infer_dates(sample, locale)
        if sample.fits(dates.parser):
            return dates
    numbers = infer_numbers(sample, locale)
    if sample.numerals and sample.fits(numbers.parser) and not sample.has_lettered_grades:
        return numbers
    category = _as_category(sample)
    if not (sample.looks_like_dates or sample.looks_like_numbers):
        return category
    usual = "date" if sample.looks_like_dates else "number"
    finding = f"mixes {usual}s with other units, spellings or text, so it is a category"
    return replace(category, notes=(column_note(name, "mixed_column", finding, usual),))


def _may_be_dates(sample: ColumnSample) -> bool:
    """Whether the column's name or its cells suggest dates. Bare years stay numbers."""
    name, are_years = sample.hints.name, all(len(text.removesuffix(".0")) <= 4 for text in sample.values)
    is_named = name_hints.named_date(name) and not are_years
    return is_named or sample.looks_like_dates or are_numeric_dates(name, sample.values)


def _as_id(sample: ColumnSample) -> InferredType:
    exact = all(re.fullmatch(r"(0|[1-9][0-9]{0,14})(\.0)?", text) for text in sample.labels)
    return InferredType("id", ColumnParser(type="number" if exact else "category"))


def _as_category(sample: ColumnSample) -> InferredType:
    hints, keys = sample.hints, set(map(level_key, sample.labels))
    letters = {key for key in keys if len(key) == 1 and key.isalpha()}  # "F" beside "N" is not false
    yes_no = keys <= YES_NO.keys() and bool(keys - {"0", "1"}) and (letters <= {"y", "n"} or letters == {"t", "f"})
    are_codes = bool(keys) and not yes_no and all(map(_CAPITALS.fullmatch, sample.labels))
    na_is_level = are_codes and sample.has_na and not hints.na_is_missing
    postcode = name_hints.named_postcode(hints.name)
    parser = ColumnParser(type="category", postcode=postcode, yes_no=yes_no, na_is_level=na_is_level)
    note = column_note(hints.name, "na_level", 'holds codes of capital letters, so "NA" is one of them and not a gap')
    return InferredType("category", parser, (note,) * na_is_level)
