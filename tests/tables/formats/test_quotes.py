import csv
import io

import pytest

from pricefit.errors import InvalidError

PROSE = [
    'Bright, quiet, large, "a gem", and near shops.\nParks, schools, trains, and cafes.\n\nCall, write, or visit.',
    "Bright, quiet\n3, 4, or 5 beds\nParks, schools",
    '"Stunning"; new roof; 5" gutters\r\nsee; the; rest',
    "\nStarts and ends with a break, oddly\n",
]


def written(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("last_row", ["", '7,5" pipe,9\n'], ids=["standard", "with an inch mark"])
@pytest.mark.parametrize("prose", PROSE, ids=range(len(PROSE)))
def test_a_valid_cell_of_many_lines_is_read(read, prose, last_row, delimiter):
    rows = [[n, prose if n % 3 else "Plain", 1000 + n] for n in range(40)]
    block = written(rows, delimiter=delimiter) + last_row.replace(",", delimiter)
    table = read(written([["sqft", "about", "price"]], delimiter=delimiter) + block * 2)
    assert table.cells["price"] == [*range(1000, 1040), *[9] * bool(last_row)] * 2
    assert table.cells["about"][1] == " ".join(prose.split())


@pytest.mark.parametrize("at", range(3))
@pytest.mark.parametrize(("opening", "closing", "last"), [('"', '"', 8), ('"', '"', 4), ('"Elm', '12"', 8)])
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(read, at, opening, closing, last):
    rows = [["sqft", "price"], *([str(1000 + n), str(2000 + n)] for n in range(12))]
    for n, row in enumerate(rows):
        row.insert(at, {0: "street", 3: opening, last: closing}.get(n, f"home {n}"))
    with pytest.raises(InvalidError, match=f"Row 4: the quote .* {last - 2} rows"):
        read("".join(",".join(row) + "\n" for row in rows))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("cell", "meant"), [('5" pipe', '5" pipe'), (' "a, ""b"""', 'a, "b"')])
def test_inch_marks_and_a_space_before_a_quote_are_read_as_meant(read, cell, meant):
    table = read("n,name,code\n" + "".join(f"{n},{cell}, {1000 + n}\n" for n in range(101)))
    assert table.cells == {"n": [*range(101)], "name": [meant] * 101, "code": [*range(1000, 1101)]}


@pytest.mark.parametrize("rows", ['",",3,4', '",2,",4', '",2,3,4\ne,",3,4', 'a,",3,4\n",f,3,4'])
def test_ditto_marks_in_different_columns_shift_no_cells(read, rows):
    with pytest.raises(InvalidError, match=r"Row 4: the quote .* ditto mark"):
        read(f"street,town,sqft,price\na,b,1,2\nc,d,1,2\n{rows}\ng,h,5,6\n")


def test_a_cell_of_only_a_delimiter_is_no_pair_of_ditto_marks(read):
    table = read('sqft,agent,remark\n1,"Lee, Al",new\n2,",",\n3,"Lee, Al",","\n')
    assert table.cells == {"sqft": [1, 2, 3], "agent": ["Lee, Al", ",", "Lee, Al"], "remark": ["new", None, ","]}


def test_a_workbooks_cell_may_look_like_rows(read, xlsx):
    assert read(xlsx(Sales=[["about", "price"], [",1\nb,2\n", 3], ["c", 4]])).cells["price"] == [3, 4]
