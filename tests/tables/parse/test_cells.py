import subprocess
import sys
from datetime import date

import pytest

from pricefit.tables.parse.cells import ColumnParser, level_key, name_key

NUMBER, DATE, CATEGORY = ColumnParser(type="number"), ColumnParser(type="date"), ColumnParser(type="category")
COMMA = ColumnParser(type="number", decimal=",")


@pytest.mark.parametrize(
    ("text", "value"),
    {
        " 1850 ": 1850,
        "$1,850.50": 1850.5,
        "4,25,000": 425_000,
        "Rs. 4,25,000/-": 425_000,
        "CHF 1'250'000.-": 1_250_000,
        "1\u202f850 €": 1850,
        "R$8,000": 8000,
        "$1,403K": 1_403_000,
        "£1.1m": 1_100_000,
        "₹5.5 Lakh": 550_000,
        "($1,200)": -1200,
        "-$5": -5,
        "−2": -2,
        "1200-": -1200,
        "1.5E+03": 1500,
        ".5": 0.5,
        "１８５０": 1850,
    }.items(),
)
def test_numbers_are_read_as_people_write_them(text, value):
    assert NUMBER.read(text) == value


@pytest.mark.parametrize(("text", "value"), {"1.234,5": 1234.5, "1.234": 1234, "1,234": 1.234, "12.5": 12.5}.items())
def test_a_decimal_comma_settles_what_is_ambiguous(text, value):
    assert COMMA.read(text) == value


@pytest.mark.parametrize(
    "value",
    ["big", "1,5", "1,23,4", "3-4", "5+", "150k", "90 m2", "R1", "inf", "1e999", "1_000", [1], {}, True, 10**400],
    ids=lambda value: str(value)[:9],
)
def test_what_is_not_one_number_is_refused(value):
    with pytest.raises(ValueError, match=r"^is not a"):
        NUMBER.read(value)


def test_a_unit_or_currency_must_be_the_columns_own():
    parser = ColumnParser(type="number", unit="sqft", currency="$")
    assert [parser.read(text) for text in ("900 sq. ft.", "900", "USD 900")] == [900, 900, 900]
    with pytest.raises(ValueError, match="sqft"):
        parser.read("90 kg")
    with pytest.raises(ValueError, match=r"not in \$"):
        parser.read("€900")


def test_a_bare_number_among_percentages_must_be_a_fraction():
    parser = ColumnParser(type="number", unit="%")
    assert (parser.read("12.5%"), parser.read("0.125")) == (0.125, 0.125)
    with pytest.raises(ValueError, match="% sign"):
        parser.read("12.5")


def test_the_kinds_of_bad_cell_that_the_table_had_stay_missing(read):
    parser = read("mileage\n" + "".join(f"{n} kmpl\n" for n in range(20)) + "17.3 km/kg\n").reading("mileage")
    saved = ColumnParser.model_validate_json(parser.model_dump_json())
    assert (saved.read("26 km/kg"), saved.read("21.5 kmpl")) == (None, 21.5)
    with pytest.raises(ValueError, match="kmpl"):
        saved.read("30 mpg")


@pytest.mark.parametrize(
    "value",
    [
        *("2024-03-15", "2024/3/15", "20240315T000000", 20240315, "2024-03-15T23:10:00.5+02:00", "15/03/2024"),
        *("3/15/24 9:30 PM", "15.03.2024", "15-Mar-24", "Friday, March 15th, 2024", "15. März 2024"),
        *("15 marca 2024 r.", "15 марта 2024", "15 de marzo de 2024", "2024年3月15日", "2024. 03. 15.", 20240315093000),
    ],
)
def test_dates_are_days_since_1970(value):
    days = DATE.read(value)
    assert days == (date(2024, 3, 15) - date(1970, 1, 1)).days
    assert DATE.show(days) == "2024-03-15"


def test_an_ambiguous_date_needs_the_columns_order():
    assert DATE.show(ColumnParser(type="date", day_first=True).read("01/02/2024")) == "2024-02-01"
    assert DATE.show(ColumnParser(type="date", day_first=False).read("01/02/2024")) == "2024-01-02"
    with pytest.raises(ValueError, match="YYYY-MM-DD"):
        DATE.read("01/02/2024")


@pytest.mark.parametrize("parser", [NUMBER, DATE, CATEGORY], ids=lambda parser: parser.type)
def test_blanks_are_missing(parser):
    assert {parser.read(value) for value in (None, "", "  ", "N/A", "null", "-", "#DIV/0!")} == {None}


def test_none_is_a_level_but_not_a_number():
    assert (CATEGORY.read("None"), NUMBER.read("None")) == ("None", None)


@pytest.mark.parametrize(
    ("parser", "values"),
    [
        (CATEGORY, ["Café Row", " café  row", "Cafe\u0301 Row"]),
        (CATEGORY, [3, 3.0, "3", "3.0"]),
        (ColumnParser(type="category", postcode=True), [2134, 2134.0, "02134", "02134-1001", '="02134"']),
        (ColumnParser(type="category", postcode=True), ["SW1A 1AA", "sw1a1aa"]),
        (ColumnParser(type="category", yes_no=True), [True, "yes", "Y", "TRUE", 1]),
    ],
)
def test_spellings_of_a_level_are_one(parser, values):
    assert len({level_key(parser.read(value)) for value in values}) == 1


def test_different_levels_stay_apart():
    assert len(set(map(level_key, ["1.1", "1.10", "10", "1", "0", "A1", "A01"]))) == 7


def test_names_match_without_regard_to_case_or_spacing():
    assert name_key(" Sale  Price") == name_key("saleprice") != name_key("sale")


def test_reading_cells_and_stored_tables_loads_no_parser():
    code = "import sys, pricefit.tables.table; print({'polars', 'xlrd', 'python_calamine'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
