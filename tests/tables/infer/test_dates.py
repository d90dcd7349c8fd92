from datetime import UTC, date, datetime, timedelta

import pytest

YEAR = date.today().year
DAYS = [date(2023, 1, 5) + timedelta(days=17 * n) for n in range(20)]
ISO = [day.isoformat() for day in DAYS]


def unix(day, per_second=1, hour=0):
    return int(datetime(day.year, day.month, day.day, hour, tzinfo=UTC).timestamp()) * per_second


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("built", [YEAR - 72, YEAR - 95, YEAR - 40, YEAR]),
        ("delivery", [YEAR - 1, YEAR + 3]),
        ("lease end", [YEAR + 3, YEAR + 28, YEAR + 60]),
    ],
)
def test_a_two_digit_year_takes_its_century_from_the_column(column, name, years):
    table = column([f"14/06/{year % 100:02}" for year in years], name)
    assert table.cells[name] == [f"{year}-06-14" for year in years]
    assert table.said("ambiguous_century")


SPELLINGS = {
    "seconds": lambda day: unix(day, hour=15),
    "milliseconds": lambda day: unix(day, 10**3, hour=15),
    "microseconds": lambda day: unix(day, 10**6, hour=15),
    "nanoseconds": lambda day: unix(day, 10**9, hour=15),
    "serial": lambda day: (day - date(1899, 12, 30)).days,
    "digits": lambda day: f"{day:%Y%m%d}",
    "digits with a time": lambda day: f"{day:%Y%m%d}153000",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(("name", "types"), [("sale_date", []), ("sold", []), ("x", ["x:date"])])
def test_numbers_are_dates_by_name_or_on_request(column, spelling, name, types):
    cells = list(map(SPELLINGS[spelling], DAYS))
    table = column(cells, name, types=types)
    assert table.cells[name] == ISO
    assert table.reading(name).show(table.reading(name).read(int(cells[0]))) == ISO[0]


def test_whole_days_of_milliseconds_are_dates_under_any_name(column):
    days = [date(1955, 6, 14), *DAYS]
    assert column([unix(day, 1000) for day in days]).cells["x"] == [day.isoformat() for day in days]


def test_months_quarters_and_years_are_their_first_days(column):
    assert column(["2019Q1", "2019-Q2", "Q4 2019"]).cells["x"] == ["2019-01-01", "2019-04-01", "2019-10-01"]
    assert column([201911, 201912], "contract_month").cells["contract_month"] == ["2019-11-01", "2019-12-01"]
    assert column([2019, 2020], types=["x:date"]).cells["x"] == ["2019-01-01", "2020-01-01"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("sold", [12_500, 45_296, 45_300]),
        ("price when sold", [45_296, 45_300]),
        ("Yr Sold", [2009, 2010]),
        ("build date", [1999, 2010]),
        ("month", [1, 12]),
        ("x", [1_640_995_200, 1_650_995_200]),
        ("x", [1_200_000_000, 3_500_000_000, 95_000_000_000]),
    ],
)
def test_other_numbers_stay_numbers(column, name, cells):
    assert column(cells, name).cells[name] == cells


def half_swapped(days):
    """As a spreadsheet that expects the month first opens them."""
    return [["sold", "n"], *([date(d.year, d.day, d.month) if d.day <= 12 else f"{d:%d/%m/%Y}", 1] for d in days)]


def test_dates_that_a_spreadsheet_swapped_are_changed_back(read, xlsx):
    book = xlsx(Sales=half_swapped(DAYS))
    table = read(book)
    assert table.cells["sold"] == ISO
    assert "swap_dates=false" in table.said("swapped_dates")
    assert table.reading("sold").show(table.reading("sold").read("2023-01-05")) == "2023-01-05"
    assert read(book, swap_dates=False).cells["sold"][0] == "2023-05-01"


def test_too_few_dates_to_be_sure_of_a_swap_are_only_reported(read, xlsx):
    book = xlsx(Sales=half_swapped(DAYS[:3]))
    assert read(book).cells["sold"][0] == "2023-05-01"
    assert "swap_dates=true" in read(book).said("swapped_dates")
    assert read(book, swap_dates=True).cells["sold"] == ISO[:3]


def test_real_dates_past_the_twelfth_rule_out_a_swap(read, xlsx):
    table = read(xlsx(Sales=[["sold", "n"], *([day, 1] for day in DAYS), ["13/02/2024", 1]]))
    assert (table.cells["sold"], table.notes) == ([*ISO, "2024-02-13"], [])
