import pytest
from pytest import approx
from scipy import constants

from pricefit.tables.parse.cells import ColumnParser

SQFT_IN_M2 = constants.foot**-2

AMOUNTS = {
    "garbled signs": (["Â£200,000", "Â£1.5m"], [200_000, 1_500_000]),
    "garbled euros": (["200Â\xa0000 â‚¬", "315Â\xa0500 â‚¬"], [200_000, 315_500]),
    "Polish": (["990 tys. zł", "1,1 mln zł", "450 000 zł"], [990_000, 1_100_000, 450_000]),
    "Russian": (["850 тыс. руб.", "12,5 млн руб."], [850_000, 12_500_000]),
    "German": (["950.000 €", "1,2 Mio. €", "1,1 Mrd. €"], [950_000, 1.2e6, 1.1e9]),
    "Brazilian": (["R$ 850 mil", "R$ 1,2 mi"], [850_000, 1_200_000]),
    "Spanish": (["850 mil €", "1,2 millones €"], [850_000, 1_200_000]),
    "Indonesian": (["Rp 850 jt", "Rp 1,2 M"], [850e6, 1.2e9]),
    "Japanese": (["9800万円", "1億2000万円", "2億円", "1億2,500万円"], [98e6, 120e6, 200e6, 125e6]),
    "Korean": (["3억 5000만원", "9500만원"], [350e6, 95e6]),
    "Chinese": (["350万", "1.2亿"], [3.5e6, 1.2e8]),
    "the dearest sale alone": ([*range(800_000, 800_030), "1.2M"], [*range(800_000, 800_030), 1.2e6]),
    "in another language": ([*range(800_000, 800_030), "1,2 mln"], [*range(800_000, 800_030), 1.2e6]),
    "miles are no millions": (["45,000 mi", "120000", "8 mi"], [45_000, 120_000, 8]),
    "ranges": (["900", "950", "1000", "2100 - 2850", "1000–1200"], [900, 950, 1000, 2475, 1100]),
    "a range's one suffix": (["$900K", "$2M", "$1.2-1.4M", "$200K to $250K"], [9e5, 2e6, 1.3e6, 225_000]),
    "a code is no range": ([*range(100, 120), "100-110", "12-3456"], [*range(100, 120), 105, None]),
    "areas": (["900 sqft", "950 sq. ft", "80 m²", "1 acre"], [900, 950, 80 * SQFT_IN_M2, 43_560]),
    "distances": (["100 km", "200 km", "50 miles"], [100, 200, 50 * constants.mile / 1000]),
    "years and months": (["52 years 06 months", "60 years", "70 years 03 months"], [52.5, 60, 70.25]),
    "hours and minutes": (["2h 30m", "19h", "45m"], [2.5, 19, 0.75]),
    "feet and inches": (["5 ft 6 in", "6 ft"], [5.5, 6]),
    "the unit first": (["m² 85", "m² 120,5"], [85, 120.5]),
}


@pytest.mark.parametrize("case", AMOUNTS)
def test_amounts_are_read_in_the_table_and_in_a_request(column, case):
    cells, values = AMOUNTS[case]
    table = column(cells)
    assert table.cells["x"] == approx(values)
    saved = ColumnParser.model_validate_json(table.reading("x").model_dump_json())
    assert [saved.read(str(cell)) for cell in cells] == approx(values)


@pytest.mark.parametrize("others", [1, 10])
def test_bare_numbers_are_in_the_unit_that_the_name_gives(column, others):
    table = column([*range(900, 920), *["34.5Sq. Meter"] * others], "total_sqft")
    assert table.cells["total_sqft"] == approx([*range(900, 920), *[34.5 * SQFT_IN_M2] * others])
    assert "sqmeter were converted" in table.said("unit")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["850 mil", "90 mil"], [85e4, 9e4]),
        (["$1.2 mil", "$300K"], [12e5, 3e5]),
        (["Rp 1,5 M"], [15e8]),
    ],
)
def test_a_word_of_two_meanings_is_a_reported_guess(column, cells, values):
    table = column(cells)
    assert table.cells["x"] == values
    assert table.said("ambiguous_magnitude")


@pytest.mark.parametrize("cells", [["3 bed 2 bath", "4 bed 1 bath"], ["M 3", "M 5"], ["Area 51", "Area 52"]])
def test_labels_with_numbers_in_them_stay_labels(column, cells):
    assert column(cells).cells["x"] == cells
