import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pricefit.errors import InvalidError
from pricefit.schemas.datasets import Column
from pricefit.tables.table import Table


def test_columns_are_summarised(read):
    table = read("id,area,sold,price\n1,Elm,2024-03-01,10\n2,,2024-01-05,\n3,Oak,,40\n")
    assert table.columns == [
        Column(name="id", type="id", missing=0),
        Column(name="area", type="category", missing=1, distinct=2),
        Column(name="sold", type="date", missing=1, min="2024-01-05", max="2024-03-01"),
        Column(name="price", type="number", missing=1, mean=25, min=10, max=40),
    ]


@pytest.mark.usefixtures("small_blocks")
def test_chunks_hold_every_row_in_order(read):
    numbers = np.random.default_rng(0).normal(size=(500, 2))
    numbers[::7, 1] = np.nan
    lines = (f"{a},{['Elm', 'Oak', ''][n % 3]},{b}\n" for n, (a, b) in enumerate(numbers))
    table = read("a,area,b\n" + "".join(lines))
    chunks = list(table.chunks(["B", "a"], ["area"], size=128))
    assert [len(chunk.numbers) for chunk in chunks] == [128, 128, 128, 116]
    assert all(chunk.numbers.flags.f_contiguous and chunk.numbers.flags.writeable for chunk in chunks)
    assert_array_equal(np.vstack([chunk.numbers for chunk in chunks]), numbers[:, ::-1])
    assert_array_equal(np.vstack([chunk.codes for chunk in chunks])[:, 0], ([0, 1, -1] * 167)[:500])
    assert table.column("b").mean == pytest.approx(np.nanmean(numbers[:, 1]))


def test_pages_keep_long_ids_intact(read):
    table = read("id,pid,price\n12345678901234567890,7129300520,1\n12345678901234567891,7129300521,2\n")
    assert table.page(1, 10) == [{"id": "12345678901234567891", "pid": 7129300521, "price": 2}]
    assert table.page(2, 10) == []


@pytest.mark.usefixtures("small_blocks")
def test_an_id_that_is_asked_for_has_one_level_for_each_thing(read):
    table = read("code,price\n" + "a1,1\nb2,2\n,3\n" * 200, types=["code:id"])
    (chunk,) = table.chunks([], ["code"])
    assert (table.levels("code"), chunk.codes[:, 0].tolist()) == (["a1", "b2"], [0, 1, -1] * 200)


def test_an_unknown_column_gets_the_nearest_name(read):
    with pytest.raises(InvalidError, match='Did you mean "price"') as refusal:
        read("sqft,price\n1,2\n").column("prise")
    assert refusal.value.code == "unknown_column"


def test_a_stored_table_can_be_moved(store, tmp_path):
    moved = shutil.move(store("area,price\nElm,1\n"), tmp_path / "elsewhere")
    assert Table(moved).page(0, 1) == [{"area": "Elm", "price": 1}]


def test_monthly_exports_are_one_table(store):
    january = store("area,zip,price\nElm,02134,10\nOak,10001,20\n")
    february = store("Price;ZIP;Area\n30,5;2134;oak\n40;94107;Ash\n")
    table = Table(january, february)
    (chunk,) = table.chunks(["price"], ["area", "zip"])
    assert (table.levels("area"), table.levels("zip")) == (["Elm", "Oak", "Ash"], ["02134", "10001", "94107"])
    assert chunk.numbers[:, 0].tolist() == [10, 20, 30.5, 40]
    assert chunk.codes.T.tolist() == [[0, 1, 1, 2], [0, 1, 0, 2]]
    assert table.column("price") == Column(name="price", type="number", missing=0, mean=25.125, min=10, max=40)


def test_a_small_month_takes_the_types_of_the_rest(store):
    full = store("agent_id,grade,sold,price\n" + "".join(f"{n % 2},{'A3'[n % 2]},2024-01-05,{n}\n" for n in range(20)))
    small = store("agent_id,grade,sold,price\n1,3,,POA\n5,4,,7\n")
    table = Table(small, full)
    chunk = next(table.chunks(["sold", "price"], ["agent_id", "grade"], size=3))
    assert [column.type for column in table.columns] == ["category", "category", "date", "number"]
    assert (table.levels("agent_id"), table.levels("grade")) == (["1", "5", "0"], ["3", "4", "A"])
    assert_array_equal(chunk.numbers, [[np.nan, np.nan], [np.nan, 7], [19727, 0]])
    assert table.column("price").missing == 1


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [
        ("a,b\n1,2\n", "a,c\n1,2\n", 'Table 1 .* "b"'),
        ("a,b\n1,2\n", "a,b\n1,2024-01-05\n", '"b" holds numbers in one table and dates'),
        ("a,b\n1,2\n1,3\n1,4\n", "a,b\n1,red\n1,blue\n", '"b" holds numbers in one table and text'),
        ("a,b\n1,$2\n", "a,b\n1,€2\n", '"b" is in'),
        ("a,b\n1,13/02/2024\n", "a,b\n1,01/03/2024\n", '"b" was read by a guess.*day_first'),
    ],
)
def test_tables_that_disagree_are_refused(store, first, second, fault):
    with pytest.raises(InvalidError, match=fault):
        Table(store(first), store(second))
