"""A table written in any supported spelling reads back equal, and no file raises a foreign error."""

import csv
import io
import json
from contextlib import suppress
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pricefit.errors import InvalidError

pytestmark = pytest.mark.slow


def seeded(examples):
    return settings(derandomize=True, max_examples=examples, deadline=None, database=None)


NAMES = ["area", "sold", "size", "price"]
SALE = st.tuples(
    st.sampled_from(["Elm", "Café Row", "St. John's, East", 'The "Oaks"', "None", "a;b", None]),
    st.dates(date(1990, 1, 1), date(2030, 1, 1)) | st.none(),
    st.integers(1, 20_000),
    st.decimals(-(10**7), 10**7, places=2),
)
TELLING_SALE = ("Oak", date(2024, 1, 31), 1650, Decimal("1234.50"))  # shows the decimal mark and day order
SALES = st.lists(SALE, min_size=2, max_size=8).flatmap(lambda rows: st.permutations([*rows, TELLING_SALE]))


def expected(sales):
    rows = [(area, sold and sold.isoformat(), sqft, float(price)) for area, sold, sqft, price in sales]
    return dict(zip(NAMES, map(list, zip(*rows, strict=True)), strict=True))


@st.composite
def spellings(draw):
    """A function from a sale to its cells' text."""

    def pick(*choices):
        return draw(st.sampled_from(choices))

    marks = str.maketrans(pick(*({",": g, ".": d} for g, d in [("", "."), ("", ","), ",.", ".,", "\u00a0,", "'."])))
    money, negative = pick("{}", "${}", "{} €", "GBP {}"), pick("-{}", "({})")
    dates = pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT10:30:00Z")
    unit, missing = pick("", " sqft", "m²"), pick("", "NA", "n/a", "-")

    def spell(area, sold, sqft, price):
        amount = money.format(f"{abs(price):,}".translate(marks))
        return [
            area or missing,
            sold.strftime(dates) if sold else missing,
            f"{sqft:,}".translate(marks) + unit,
            negative.format(amount) if price < 0 else amount,
        ]

    return spell


@seeded(150)
@given(
    sales=SALES,
    spell=spellings(),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    above=st.sampled_from([[], [["Sales report"], []]]),
    below=st.sampled_from([[], [["Total", "", "", "1"]], [[], ["Source: the county"]]]),
)
def test_delimited_text_reads_back_equal(read, sales, spell, delimiter, line_end, quoting, encoding, above, below):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    writer.writerows([*above, NAMES, *(spell(*sale) for sale in sales), *below])
    assert read(text.getvalue().encode(encoding)).cells == expected(sales)


@seeded(30)
@given(sales=SALES, spell=spellings(), data=st.data())
def test_workbooks_and_json_read_back_equal_with_some_cells_as_text(read, xlsx, sales, spell, data):
    sales = [*sales, TELLING_SALE]  # a unit that only one cell has would be a bad cell
    rows = [
        spell(*sale) if sale == TELLING_SALE or data.draw(st.booleans()) else [*sale[:3], float(sale[3])]
        for sale in sales
    ]
    records = [dict(zip(NAMES, row, strict=True)) for row in rows]
    assert read(xlsx(Sales=[NAMES, *rows])).cells == expected(sales)
    assert read(json.dumps(records, default=str)).cells == expected(sales)


@seeded(40)
@given(sales=SALES, spell=spellings())
def test_a_value_sent_for_a_price_is_read_as_its_cell_was(read, sales, spell):
    rows = [spell(*sale) for sale in sales]
    table = read("\n".join("\t".join(row) for row in [NAMES, *rows]))
    (chunk,) = table.chunks(["size", "price"], [])
    sent = [[table.reading("size").read(row[2]), table.reading("price").read(row[3])] for row in rows]
    assert sent == chunk.numbers.tolist()


@seeded(40)
@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=20), st.sampled_from(["{!r}", "{:.25e}", "${!r}"]))
def test_floats_are_correctly_rounded(read, values, form):
    table = read("x,y\n" + "".join(f"{form.format(value)},0.5\n" for value in values))
    assert table.cells["x"] == values


FRAGMENTS = [*',,,;\t \n\n\n\r"[]{}:-.\0é', "1", "2.5", "1,000", "1e999", "a", "id", "Total", "1/2/24", "\ufeff"]


@seeded(300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join) | st.binary(max_size=30))
def test_any_file_is_a_table_or_is_refused(read, content):
    with suppress(InvalidError):
        table = read(content)
        assert len(table.page(0, 100)) == table.rows > 0


@seeded(60)
@given(
    digits=st.lists(st.decimals(0, 10**6, places=5), min_size=3, max_size=12),
    form=st.sampled_from([("{}%", "0.01"), ("${}K", "1e3"), ("({})", "-1"), ("-€{} bn", "-1e9"), ("{} sqft", "1")]),
)
def test_signs_and_scales_are_correctly_rounded(read, digits, form):
    table = read("x\ty\n" + "".join(f"{form[0].format(f'{each:,}')}\t0.5\n" for each in digits), types=["x:number"])
    assert table.cells["x"] == [float(each * Decimal(form[1])) for each in digits]
