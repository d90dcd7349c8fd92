"""Other languages' words for months and for thousands and millions, from Unicode's CLDR.

Loading them takes a quarter of a second and 30 MB, so it waits until a cell needs them.
"""

import re
from functools import cache

from babel import Locale

LANGUAGES = (
    *("en", "de", "fr", "es", "pt", "it", "nl", "pl", "cs", "hu", "ro", "sv", "da", "nb", "fi", "tr"),
    *("ru", "uk", "el", "id", "vi", "th", "hi", "ja", "ko", "zh", "zh_Hant", "ar"),
)
"""Where two languages use one word differently, the earlier one comes first."""

_HIGHEST_POWER = 9  # above it, "billion" has two meanings and no price needs it


def _key(word: str) -> str:
    return " ".join(word.split()).casefold().rstrip(".")


@cache
def month_numbers() -> dict[str, int]:
    """By lower-case name, whole or abbreviated."""
    return {
        _key(name): month
        for language in reversed(LANGUAGES)
        for widths in Locale.parse(language).months.values()
        for width in ("wide", "abbreviated")
        for month, name in widths[width].items()
    }


@cache
def magnitudes(language: str) -> dict[str, int]:
    """The power of ten that each lower-case word stands for, such as 3 for the Polish "tys"."""
    powers = {
        _key(re.sub("[0']", "", form.pattern)): len(size) - form.pattern.count("0")
        for plurals in Locale.parse(language).compact_decimal_formats.values()
        for forms in plurals.values()
        for size, form in forms.items()
        if "0" in form.pattern
    }
    return {word: power for word, power in powers.items() if word and power <= _HIGHEST_POWER}
