import csv

import polars as pl
import pytest

from pricefit.errors import InvalidError
from pricefit.schemas.datasets import ReadOptions
from pricefit.settings import Settings
from pricefit.tables.export import annotate
from pricefit.tables.parse.cells import ColumnParser

SQFT = ColumnParser(type="number", unit="sqft")


def doubled(columns):
    def double(cell):
        try:
            return (value := SQFT.read(cell)) and str(2 * value)
        except ValueError:
            return f"={cell}?"

    return pl.DataFrame({"predicted": map(double, columns["sqft"])})


@pytest.fixture
def priced(upload):
    def priced(content):
        source = upload(content)
        annotate(source, ReadOptions(), Settings(), {"sqft": SQFT}, doubled, source.with_name("out"))
        with source.with_name("out").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file))

    return priced


def test_cells_come_back_as_written_and_are_priced_as_meant(priced):
    assert priced("Spring\nzip;sqft;sold\n02134;1.234,5;01.02.2024\n10001;;\n94107;90 kg;\nTotal;;\n") == [
        ["zip", "sqft", "sold", "predicted"],
        ["02134", "1.234,5", "01.02.2024", "2469.0"],
        ["10001", "", "", ""],
        ["94107", "90 kg", "", "'=90 kg?"],
    ]


def test_other_units_are_converted_to_the_models(priced):
    assert [float(row[1]) for row in priced("sqft\n10 sq yd\n1 acre\n")[1:]] == pytest.approx([180, 87_120])


def test_a_row_of_nothing_but_na_comes_back(priced):
    assert priced("beds,sqft\n1,10\nNA,NA\n2,20\n")[2] == ["NA", "NA", ""]


def test_a_workbooks_numbers_come_back_unchanged(priced, xlsx):
    assert priced(xlsx(Sales=[["sqft"], [1.234], [900]]))[1:] == [["1.234", "2.468"], ["900", "1800.0"]]


@pytest.mark.parametrize("text", ["=1+1", "+1+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"])
def test_no_text_can_run_as_a_formula(priced, text):
    header, row = priced(f'=name,sqft\n"{text}",-5\n')
    assert (header[0], row) == ("'=name", [f"'{text}", "-5", "-10.0"])


def test_a_column_with_an_added_name_is_kept(priced):
    assert priced("sqft,Predicted\n1,7\n") == [["sqft", "Predicted_original", "predicted"], ["1", "7", "2.0"]]


def test_a_row_that_cannot_be_split_is_not_left_out_in_silence(priced):
    with pytest.raises(InvalidError, match="row 4"):
        priced("area,sqft\nElm,1\nOak,2\nElm, north,3\nAsh,4\n")


@pytest.mark.usefixtures("small_blocks")
def test_rows_and_prices_stay_in_step_across_batches(priced):
    rows = priced("area,sqft\n" + "".join(f"Elm,{n}\n" + "\n" * (n % 50 == 0) for n in range(1, 600)))
    assert rows[1:] == [["Elm", str(n), f"{2 * n}.0"] for n in range(1, 600)]


def test_a_row_that_was_set_aside_shifts_no_price(priced):
    rows = priced("area,sqft\n" + "".join("Total,\n" if n == 5 else f"Elm,{n}\n" for n in range(1, 9)))
    assert [row[-2:] for row in rows[1:]] == [[str(n), f"{2 * n}.0"] for n in (1, 2, 3, 4, 6, 7, 8)]


ITEMS = "area,rooms,sqft\nElm,1,10\nOak,2,20\nAsh,4,40\nFir,1,70\n"


@pytest.mark.parametrize(
    "last",
    [",8,140", "Total,3,50", "Average,,55", "The old mill by the river,,", "\nElm,,", "Flat 2: garden,,", "#4 Elm,,"],
)
def test_a_row_that_could_be_an_item_comes_back(priced, last):
    assert [row[:3] for row in priced(f"{ITEMS}{last}\nElm,1,10\n")[-2:]] == [
        last.strip().split(","),
        ["Elm", "1", "10"],
    ]
    assert priced(f"{ITEMS}{last}\n")[-1][:3] == last.strip().split(",")


@pytest.mark.parametrize("last", ["Total,8,140", ",Total,140", "Source: the land registry,,"])
def test_a_labelled_total_or_a_remark_is_not_priced(priced, last):
    assert [row[-1] for row in priced(f"{ITEMS}{last}\n")[1:]] == ["20.0", "40.0", "80.0", "140.0"]
