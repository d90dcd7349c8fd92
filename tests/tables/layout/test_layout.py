import pytest

from pricefit.errors import InvalidError

HEADER = "area,sqft,price\n"
BODY = "Elm,1000,200000\nOak,1500,300000\nElm,2000,450000\n"
SALES = {"area": ["Elm", "Oak", "Elm"], "sqft": [1000, 1500, 2000], "price": [200000, 300000, 450000]}

EXTRAS = {
    "title": ("Sales, spring\n\n" + HEADER + BODY, "Sales"),
    "export details": ("Exported:,2024-01-05,\nRows,3,\n,,\n" + HEADER + BODY, "Exported"),
    "group names": ("Where,Figures,Figures\n" + HEADER + BODY, "Where"),
    "units row": (HEADER + ",ft²,$\n" + BODY, "ft²"),
    "total": (HEADER + BODY + "Total,4500,950000\n", 'row 5 "Total"'),
    "total among numbers": (HEADER + BODY + ",Grand total:,950000\n", "row 5"),
    "unlabelled total": (HEADER + BODY + ",,950000\n", "row 5"),
    "average after a gap": (HEADER + BODY + "\nAverage,1500,316667\n", "Average"),
    "footnote": (HEADER + BODY + "\nSource: county records\n", "Source"),
    "sections after a total": (HEADER + BODY + "Total,,950000\n\nUnsold\nAsh,900,1\n", 'row 8 "Ash"'),
    "second table": (HEADER + BODY + "\nagent,office,phone\nAl,Elm,555\n", "agent"),
    "repeated header": (HEADER + BODY.replace("Oak", HEADER + "Oak"), "repeats of the header"),
    "long row": (HEADER + BODY + "Ash,1,200,250000\n", 'row 5 "Ash"'),
}


@pytest.mark.parametrize("case", EXTRAS)
def test_rows_that_are_not_sales_are_set_aside_and_reported(read, case):
    content, reported = EXTRAS[case]
    table = read(content)
    assert table.cells == SALES
    assert reported in table.said("rows_above") + table.said("rows_set_aside")


def test_blank_rows_and_trailing_delimiters_leave_no_trace(read):
    table = read("\n" + (HEADER + BODY).replace("\n", ",\n\n") + "  \n,,,\n")
    assert (table.cells, table.notes) == (SALES, [])


@pytest.mark.usefixtures("small_blocks")
def test_a_blank_row_after_each_hides_no_second_table(read):
    table = read((HEADER + BODY * 100 + "agent,office,phone\nAl,Elm,555\n").replace("\n", "\n\n"))
    assert table.cells == {name: cells * 100 for name, cells in SALES.items()}
    assert 'row 603 "agent"' in table.said("rows_set_aside")


def test_a_report_in_sections_goes_on_after_each_total(read):
    section = "{}\n1000,2,200000\n1500,3,300000\nTotal,5,500000\n\n"
    table = read("sqft,beds,price\n" + section.format("Elm") + section.format("Oak"))
    assert table.cells["sqft"] == [1000, 1500, 1000, 1500]


@pytest.mark.parametrize("label", ["Total,", "Subtotal,", "{} Total,", "{},Total"])
@pytest.mark.parametrize("grand_total", ["", 'Grand Total,,5000,"$1,100"\n', ",,5000,$1100\n"])
def test_subtotals_that_fill_their_rows_are_found_by_their_sums(read, label, grand_total):
    group = "{0},flat,1000,$200\n{0},house,1500,$350\n" + label.replace("{}", "{0}") + ",2500,$550\n"
    table = read("area,type,sqft,price\n" + group.format("North") + group.format("South") + grand_total)
    assert table.cells["price"] == [200, 350, 200, 350]
    assert "row 4" in table.said("rows_set_aside")


@pytest.mark.parametrize("level", ["Total", "Average", "Total Recall", "Max"])
def test_a_level_that_sounds_like_a_total_is_data(read, level):
    assert read(f"brand,price\n{level},1\nShell,2\n{level},7\nBP,4\n").cells["price"] == [1, 2, 7, 4]


def test_a_short_table_may_end_in_a_sum_by_chance(read):
    assert read("x,y\n1,2\n2,4\n3,6\n6,12\n").rows == 4


@pytest.mark.parametrize(("first", "price"), [("Ash,900,POA", None), ("Ash,,", None), ("Ash,900", None), (",,5", 5)])
def test_an_incomplete_first_row_is_still_data(read, first, price):
    assert read(f"{HEADER}{first}\n{BODY}").cells["price"] == [price, *SALES["price"]]


@pytest.mark.parametrize("title", ["", "Spring sales\n"])
def test_a_table_with_no_header_keeps_its_first_row(read, title):
    table = read(title + BODY)
    assert table.cells == {f"column_{at}": cells for at, cells in enumerate(SALES.values(), 1)}
    assert "header_row" in table.said("no_header")


@pytest.mark.parametrize(
    "header", ["area,2019,2020", "area,2020-01-31,2020-02-29", "area,1 bed,2 bed", "0,1,2", "area,m2,€"]
)
def test_names_may_look_like_values(read, header):
    assert list(read(f"{header}\n{BODY}").cells) == header.split(",")


def test_header_row_overrides_the_guess(read):
    assert read("7,8\n1,2\n", header_row=1).cells == {"7": [1], "8": [2]}
    assert read("a,b\nc,d\n", header_row=0).cells == {"column_1": ["a", "c"], "column_2": ["b", "d"]}


def test_a_header_one_short_leaves_out_the_row_names(read):
    table = read('"sqft" "price"\n"1" 1000 5\n"2" 1500 7\n')
    assert table.cells == {"column_1": [1, 2], "sqft": [1000, 1500], "price": [5, 7]}
    assert table.types[0] == "id"


def test_a_header_one_short_of_real_columns_leaves_out_the_last(read):
    assert list(read("area,sqft\n" + BODY).cells) == ["area", "sqft", "column_3"]


def test_repeated_and_empty_names_are_made_distinct(read):
    assert list(read("a,A,,a_2\n1,2,3,4\n").cells) == ["a", "A_3", "column_3", "a_2"]


def test_many_long_rows_are_refused(read):
    with pytest.raises(InvalidError, match=r"more cells.*row 5"):
        read(HEADER + BODY + "Ash,1,200,250000\n" * 2)


@pytest.mark.parametrize("content", ["x\n5\n", "x,y\n5,6\n", "x,y\n5,6\n7,8\n", "x,name\n5,Elm\n"])
def test_tiny_tables_are_read(read, content):
    assert read(content).cells["x"][0] == 5


@pytest.mark.usefixtures("small_blocks")
def test_quoted_line_breaks_and_stray_quotes_survive_batching(read):
    names = ['5" pipe' if n == 250 else f"line {n}\nand, more" for n in range(300)]
    lines = (f'"{name}",{n}\n' if "\n" in name else f"{name},{n}\n" for n, name in enumerate(names[:251]))
    table = read("name,price\n" + "".join(lines))
    assert table.cells == {"name": [name.replace("\n", " ") for name in names[:251]], "price": list(range(251))}
