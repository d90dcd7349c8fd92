"""What a cell means. A table's cells and the values sent to `/predict` are read by this one definition."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import Literal

from ftfy import fix_encoding
from pydantic import BaseModel, ConfigDict, Field

from pricefit.tables.parse.dates import YEARS_AHEAD, iso_date, parse_both_ways, parse_iso, parse_serial, parse_unix_time
from pricefit.tables.parse.numerals import Magnitudes, Mark, Numeral, parse_numeral
from pricefit.tables.parse.units import conversion_factor

NO_LEVEL = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "\\n", "-", "--", "---", "–", "—", "?", "."}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""The words for a missing value in a column of any type."""
NO_VALUE = NO_LEVEL | {"none", "nil", "unknown", "missing", "not available", "n.d.", "k.a.", "..", "..."}
"""The words for a missing number or date. Some are levels in a text column: "None" is a kind of garage."""

YES_NO = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "ja", "oui", "sí", "si", "sim", "wahr", "vrai"], "yes"),
    **dict.fromkeys(["no", "n", "false", "f", "0", "nein", "non", "não", "nee", "falsch", "faux"], "no"),
}

_INVISIBLE = re.compile("[\x00\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_TWO_NON_ASCII = re.compile(r"[^\x00-\x7f]{2}").search
_fix_encoding = lru_cache(2**14)(fix_encoding)
_WHOLE_NUMBER = re.compile(r"([0-9]+)(?:\.0+)?")
_ZIP_PLUS_FOUR = re.compile(r"(\d{5})-\d{4}")
_TWO_PART_POSTCODE = re.compile(r"([A-Z]{1,2}\d[A-Z\d]?)(\d[A-Z][A-Z\d])")
_DIGIT_RUN = re.compile(r"\d(?:[\d.,]*\d)?")


def tidy(text: str) -> str:
    """`text` without the differences that a reader cannot see, and with garbled letters such as "Â£" mended."""
    if not text.isascii() and len(text) <= 80 and _TWO_NON_ASCII(text):  # ftfy is too slow for every cell of prose
        text = _fix_encoding(text)
    is_printable = text.isprintable()  # then its only white space is " "
    text = unicodedata.normalize("NFC", text if is_printable else _INVISIBLE.sub("", text))
    if text.startswith('="') and text.endswith('"'):  # how exports keep Excel from dropping leading zeros
        text = text[2:-1]
    return text.strip() if is_printable and "  " not in text else " ".join(text.split())


def normalize(text: str) -> str:
    """Tidy text in Unicode's NFKC form, in which "１" is "1" and "m²" is "m2"."""
    return unicodedata.normalize("NFKC", tidy(text))


def name_key(name: str) -> str:
    """Equal for column names that differ only by case or spacing."""
    return normalize(name).casefold().replace(" ", "")


def level_key(text: str) -> str:
    """Equal for two spellings of one level: "Elm" and " elm.", or "02134", "2134" and "2134.0"."""
    key = normalize(text).casefold().removesuffix(".")
    if key[:1].isdigit() and (whole := _WHOLE_NUMBER.fullmatch(key)):
        return whole[1].lstrip("0") or "0"
    return key


def number_text(value: float) -> str:
    """The shortest text of a number: 3.0 is "3"."""
    return repr(value).removesuffix(".0")


def text_pattern(text: str) -> str:
    """Equal for texts that differ only in their numbers, such as "17.3 km/kg" and "26 km/kg"."""
    return _DIGIT_RUN.sub("#", normalize(text).casefold())[:80]


class ColumnParser(BaseModel):
    """How one column's cells are read. It is saved with tables and models, so fields may only be added."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True)

    type: Literal["number", "category", "date"]
    decimal: Mark = "."
    currency: str = ""
    unit: str = ""
    scaled: bool = False
    """Whether K and M multiply even with no currency sign."""
    magnitudes: Magnitudes = ()
    """The words for thousands and millions in the column's language, if that is not English."""
    ranges: bool = False
    """Whether a range stands for its middle."""
    day_first: bool | None = None
    """None if the column never had to say, as with ISO dates."""
    serial: bool = False
    """Whether dates may be a spreadsheet's day numbers, months such as 201911, or years."""
    ticks_per_day: int = 0
    """If dates may be Unix times, the number of their units in a day."""
    years_ahead: int = YEARS_AHEAD
    """A two-digit year is the latest one that is at most so many years from now."""
    postcode: bool = False
    yes_no: bool = False
    na_is_level: bool = False
    """Whether "NA" is a code, as for North America."""
    bad_patterns: tuple[str, ...] = Field((), alias="strays")
    """The `text_pattern`s of the table's bad cells, which therefore count as missing."""

    def read(self, value: object) -> float | str | None:
        """A JSON scalar or a cell's text as a number, days since 1970-01-01 or a label; None if missing.

        Raises ValueError with a clause, such as "is not a number", to follow the value in a message.
        """
        if value is None:
            return None
        if not isinstance(value, str):
            return self._read_scalar(value)
        if self.type == "category":
            return self._label(tidy(value))
        if self.type == "date" and (days := parse_iso(value)) is not None:
            return days
        text = normalize(value)
        if text.casefold() in NO_VALUE:
            return None
        try:
            return self._number(text) if self.type == "number" else self._days(text)
        except ValueError:
            if self.bad_patterns and text_pattern(text) in self.bad_patterns:
                return None
            raise

    def accepting(self, earlier: ColumnParser) -> ColumnParser:
        """A copy of this parser that also accepts the spellings that the `earlier` one did."""
        if earlier.type != self.type:
            return self
        optional = "unit", "scaled", "magnitudes", "ranges", "serial", "ticks_per_day"
        changes = {name: getattr(self, name) or getattr(earlier, name) for name in optional}
        changes["bad_patterns"] = tuple(dict.fromkeys([*self.bad_patterns, *earlier.bad_patterns]))
        changes["day_first"] = earlier.day_first if self.day_first is None else self.day_first
        return self.model_copy(update=changes)

    def show(self, value: float) -> float | str:
        """A stored number or date as JSON shows it."""
        return iso_date(value) if self.type == "date" else float(value)

    def _read_scalar(self, value: object) -> float | str | None:
        if isinstance(value, bool):
            return self.read(str(value).lower())
        if not isinstance(value, int | float):
            raise ValueError("is not a single value")
        if not abs(value) < 2**1023:
            raise ValueError("is not a finite number")
        return float(value) if self.type == "number" else self.read(number_text(value))

    def _label(self, text: str) -> str | None:
        if text.casefold() in NO_LEVEL and not (self.na_is_level and text == "NA"):
            return None
        if self.yes_no:
            return YES_NO.get(level_key(text), text)
        if self.postcode and (parts := _ZIP_PLUS_FOUR.fullmatch(text)):
            return parts[1]
        if self.postcode and (parts := _TWO_PART_POSTCODE.fullmatch(text.upper())):
            return " ".join(parts.groups())
        return text

    def _number(self, text: str) -> float:
        if not (numeral := parse_numeral(text, self.magnitudes)):
            raise ValueError("is not a number")
        value = self._amount(numeral)
        if numeral.up_to:
            high = self._amount(numeral.up_to)
            if not (self.ranges and value < high and (high <= 10 * value or not value)):  # "12-3456" is a code
                raise ValueError("is not a single number")
            return (value + high) / 2
        return value

    def _amount(self, numeral: Numeral) -> float:
        power, factor = self._multipliers(numeral)
        value = numeral.value(self.decimal, power)
        if value is None or not math.isfinite(value * factor):
            raise ValueError("is not a number")
        if self.currency and numeral.currency not in ("", self.currency):
            raise ValueError(f"is not in {self.currency.upper()}")
        if self.unit == "%" and not numeral.unit and abs(value) > 1:
            raise ValueError("needs a % sign, or to be a fraction")
        return value * factor + self._amount(numeral.plus) if numeral.plus else value * factor

    def _multipliers(self, numeral: Numeral) -> tuple[int, float]:
        """What the numeral's suffix stands for in this column: a power of ten, and a factor to the column's unit."""
        if numeral.suffix in ("", self.unit):
            return -2 if numeral.unit == "%" else 0, 1
        multiplies = numeral.scale and (self.scaled or numeral.currency)
        unit = (numeral.unit or self.unit) if multiplies else numeral.suffix
        if factor := conversion_factor(unit, self.unit):
            return numeral.power if multiplies else 0, factor
        raise ValueError(f"is not a number of {self.unit}" if self.unit else "is not a number")

    def _days(self, text: str) -> float:
        if self.ticks_per_day and (days := parse_unix_time(text, self.ticks_per_day)) is not None:
            return days
        day_first, month_first = parse_both_ways(text, self.years_ahead)
        if self.day_first is not None:
            days = day_first if self.day_first else month_first
        elif None in (day_first, month_first) or day_first == month_first:
            days = month_first if day_first is None else day_first
        else:
            raise ValueError("could have the day or the month first; write it as YYYY-MM-DD")
        if days is None and self.serial:
            days = parse_serial(text)
        if days is None:
            raise ValueError("is not a date")
        return days
