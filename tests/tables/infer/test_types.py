import random
import re
import uuid

import pytest

from pricefit.tables.parse.cells import ColumnParser


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["980", "1.500"], [980, 1500]),
        (["45,000", "12,50", "32,000", "8,500"], [45000, None, 32000, 8500]),
        (["€200.000", "€315.500"], [200000, 315500]),
        (["950K", "1.2M", "800000"], [950000, 1200000, 800000]),
        (["85 L", "1.2 Cr"], [8500000, 12000000]),
        (["12m", "15 m"], [12, 15]),
        (["1.6L", "2.0L"], [1.6, 2]),
        (["45,000 kms", "40 km", "12"], [45000, 40, 12]),
        (["12%", "-0.7%"], [0.12, -0.007]),
        (["2007", "2010", "150k", "2012"], [2007, 2010, None, 2012]),
        (["1", "POA", "2", "POA", "3", "POA", "POA"], [1, None, 2, None, 3, None, None]),
        (["1.5", "inf", "-inf", "2"], [1.5, None, None, 2]),
    ],
)
def test_a_column_settles_what_its_cells_mean(column, cells, values):
    assert column(cells).cells["x"] == values


@pytest.mark.parametrize(
    "cells",
    [
        ["900 sqft", "90 kg", "1200 sqft", "80 kg"],
        ["$5", "€6", "$7", "€8"],
        ["13/02/24", "02/13/24", "14/02/24", "02/14/24"],
    ],
)
def test_mixed_meanings_are_not_passed_off_as_one(column, cells):
    table = column(cells)
    assert table.cells["x"] == cells
    assert "types=x:" in table.said("mixed_column")


def test_the_decimal_mark_of_one_column_holds_for_another(read):
    table = read("lat\tbaths\n47,721\t2,25\n47,512\t1\n")
    assert (table.cells["lat"], table.notes) == ([47.721, 47.512], [])


def test_a_guessed_decimal_mark_is_reported_and_can_be_overridden(column):
    table = column(["1,234", "5,678"], delimiter=";")
    assert table.cells["x"] == [1.234, 5.678]
    assert "decimal=." in table.said("ambiguous_decimal")
    table = column(["1,234", "5,678"], delimiter=";", decimal=".")
    assert (table.cells["x"], table.notes) == ([1234, 5678], [])


def test_one_date_settles_the_order_for_its_column(column):
    assert column(["01/02/2024", "13/02/2024"]).cells["x"][0] == "2024-02-01"
    assert column(["01/02/2024", "02/13/2024"]).cells["x"][0] == "2024-01-02"
    assert column(["01/02/2024"], name="on (dd/mm/yyyy)").cells["on (dd/mm/yyyy)"] == ["2024-02-01"]


def test_a_guessed_date_order_is_reported_and_can_be_overridden(column):
    assert "day_first=true" in column(["01/02/2024"]).said("ambiguous_dates")
    table = column(["01/02/2024"], day_first=True)
    assert (table.cells["x"], table.notes) == (["2024-02-01"], [])


@pytest.mark.parametrize("cell", [45306, 20240115])
def test_digits_are_a_date_only_under_a_name_that_says_so(column, cell):
    assert column([cell], name="SaleDate").cells["SaleDate"] == ["2024-01-15"]
    assert column([cell], name="gross to date").cells["gross to date"] == [cell]


SCATTERED = random.Random(0).sample(range(100_000, 900_000), 30)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("id", SCATTERED + SCATTERED[:2], "id"),
        ("ParcelID", SCATTERED, "id"),
        ("Listing No.", SCATTERED, "id"),
        ("rownames", range(1, 4), "id"),
        ("", range(30), "id"),
        ("token", [uuid.UUID(int=n << 100 | 0xA) for n in SCATTERED], "id"),
        ("size", range(30), "number"),
        ("x", range(30), "number"),
        ("price", SCATTERED, "number"),
        ("paid", SCATTERED, "number"),
        ("price index", SCATTERED, "number"),
        ("no of rooms", [1, 2, 3], "number"),
        ("name", [f"Honda City {n} VX" for n in SCATTERED], "category"),
        ("agent_id", [11, 12, 13] * 5, "category"),
        ("Zip Code", [98178, 98125], "category"),
        ("place", ["02134", "10001", "94107"], "category"),
        ("style", ["1Fam"] * 20 + ["Duplex"], "category"),
        ("fuel", ["Petrol"] * 30 + [1, 2, 3], "category"),
        ("zone", ["R1", "R2", "RM1"], "category"),
    ],
)
def test_the_name_and_the_values_decide_what_a_column_is(column, name, cells, kind):
    assert column(cells, name).types[0] == kind


def test_types_override_every_guess(read):
    table = read(
        "id,zip,rank,code\n1,98178,1,5\n2,98125,2,5\n", types=["ID:number", "zip:number", "rank:category", "code:id"]
    )
    assert table.types == ["number", "number", "category", "id"]
    assert table.levels("rank") == ["1", "2"]


def test_levels_take_their_commonest_spelling(column):
    table = column(["elm", "Elm ", "None", "Elm", "NA"])
    assert table.cells["x"] == ["Elm", "Elm", "None", "Elm", None]
    assert '"elm" as "Elm"' in table.said("levels_merged")


def test_yes_and_no_are_one_pair_of_levels(column):
    assert column(["Y", "no", "TRUE", "n"]).cells["x"] == ["yes", "no", "yes", "no"]
    assert column(["F", "N"]).cells["x"] == ["F", "N"]


@pytest.mark.parametrize(
    "cells",
    [
        ["3 ROOM", "4 ROOM", "5 ROOM"] * 20 + ["EXECUTIVE"] * 2,
        ["1", "2", "4"] * 20 + ["1B"] * 2,
        ["1", "2", "1B"] * 20,
        ["1", "2", "3"] * 20 + ["5+", "Studio"] * 3,
        [str(floor) for floor in range(1, 41)] * 5 + ["ask agent"] * 20 + ["Ground"] * 12,
        [str(floor) for floor in range(1, 41)] * 5 + ["Basement", "Penthouse"] * 60,
        ["01 TO 03", "04 TO 06", "07 TO 09"] * 20,
        ["EU", "NA", "AS"] * 2,
        ["EMEA", "NA", "APAC"] * 2,
    ],
    ids=lambda cells: cells[-1],
)
def test_a_value_that_recurs_is_a_level(column, cells):
    assert column(cells).cells["x"] == cells


@pytest.mark.parametrize("cells", [[1, 2, 3] * 20 + ["TBC"] * 5, [*range(100, 160)] + ["Sem info"] * 5])
def test_a_placeholder_that_recurs_is_still_missing(column, cells):
    assert column(cells).cells["x"] == cells[:60] + [None] * 5


@pytest.mark.parametrize("word", ["ask agent", "Not specified", "Preis auf Anfrage", "???"])
def test_a_placeholder_among_counts_is_missing(column, word):
    table = column([*range(1, 41)] * 5 + [word] * 12)
    assert table.cells["x"] == [*range(1, 41)] * 5 + [None] * 12
    assert "types=" not in table.said("stray_cells")


def test_a_word_that_recurs_among_amounts_is_missing_and_the_note_offers_to_keep_it(column):
    table = column([*range(250, 2250, 50)] * 5 + ["Included"] * 12)
    assert table.cells["x"] == [*range(250, 2250, 50)] * 5 + [None] * 12
    assert table.said("stray_cells").endswith("set types=x:category")


def test_na_among_codes_is_missing_in_a_file_that_has_it_among_numbers(read):
    assert read("state,price\nNY,1\nNA,2\nCA,NA\nCA,4\n").cells["state"] == ["NY", None, "CA", "CA"]


def test_a_postcode_shows_its_zero_if_any_cell_has_kept_it(column):
    assert column(["2134", "2134", "02134", "10001"], "zip").levels("zip") == ["02134", "10001"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("zip", ["SW1A 1AA", "N1 9GU"]),
        ("zip", [98178, 98125]),
        ("id", [f"ref-{n}" for n in range(30)]),
        ("id", range(30)),
        ("x", ["900 sqft", "90 kg", "1200 sqft", "80 kg"]),
        ("x", ["13/02/24", "02/13/24", "14/02/24", "02/14/24"]),
        ("x", [900, 950, "1000 - 1200"]),
        ("x", ["1,234", "5,678"]),
        ("x", ["01/02/2024"]),
        ("x", ["2024-01-02", "13/02/2024"]),
        ("sold", [45296, 45300]),
        ("sale date", [1640995200, 1650995200]),
    ],
)
def test_the_option_that_a_note_suggests_works(column, name, cells):
    first = column(cells, name)
    assert first.notes
    for option, value in re.findall(r"set (\w+)=(.+)$", "\n".join(note.message for note in first.notes), re.M):
        second = column(cells, name, **{option: [value] if option == "types" else value})
        assert (second.types, second.cells) != (first.types, first.cells)


def test_a_models_parsers_settle_a_single_row(read):
    like = {
        "sqft": ColumnParser(type="number", decimal=","),
        "sold": ColumnParser(type="date", day_first=True),
        "grade": ColumnParser(type="category"),
    }
    table = read("SqFt,sold,grade\n1.234,01/02/2024,3\n", like=like)
    assert table.cells == {"SqFt": [1234], "sold": ["2024-02-01"], "grade": ["3"]}


@pytest.mark.usefixtures("small_blocks")
class TestWhatAppearsLateInAFile:
    def test_a_bad_cell_is_reported_with_its_row(self, column):
        table = column([*range(1000), "POA", 5])
        assert table.cells["x"] == [*range(1000), None, 5]
        assert 'row 1002 "POA"' in table.said("stray_cells")

    def test_thousands_points_are_not_taken_for_fractions(self, column):
        cells = [f"{n:,}".replace(",", ".") for n in range(500, 1500)]
        assert column(cells).cells["x"] == list(range(500, 1500))

    def test_text_makes_labels_of_the_numbers_before_it(self, column):
        cells = [str(n % 5) for n in range(400)] + ["4a", "B", "C"] * 200
        assert column(cells).cells["x"] == cells

    def test_a_few_leading_zeros_make_codes_of_the_numbers_before_them(self, column):
        cells = [str(10_000 + n % 900) for n in range(6000)] + ["02134"]
        assert column(cells).cells["x"] == cells

    @pytest.mark.parametrize(("late", "value"), [("1.234,5", 1234.5), ("1.234", 1234), ("NA", None), ("POA", None)])
    def test_an_odd_cell_among_decimal_commas(self, column, late, value):
        table = column([f"{n},25" for n in range(400)] + [late], delimiter=";")
        assert table.cells["x"] == [n + 0.25 for n in range(400)] + [value]

    def test_every_word_for_a_gap_is_missing_and_no_bad_cell(self, column):
        table = column([1.5, "NA"] * 200 + ["null", "-", 2.5])
        assert (table.cells["x"], table.notes) == ([1.5, None] * 200 + [None, None, 2.5], [])

    def test_a_day_past_the_twelfth_settles_the_order(self, column):
        assert column(["01/02/2024"] * 400 + ["13/02/2024"]).cells["x"][0] == "2024-02-01"

    def test_the_first_values_of_a_column_count(self, column):
        assert column([""] * 400 + ["$5"]).cells["x"] == [None] * 400 + [5]
