"""Requests as people make them: a few facts, a level never seen, a date after the last sale."""

from datetime import UTC, datetime

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from tests.harness import codes
from tests.sales import DATED_HOME, dated_homes, homes, rows_of

from pricefit.errors import InvalidError
from pricefit.model.partial.models import MOST_MODELS

TOWNS = {f"town {number}": effect for number, effect in enumerate(np.linspace(-0.5, 0.5, 12))}
NOISE = 0.08


def houses(count, seed=0):
    """log price = 12 + 0.7·log(size/150) + the town's effect + 0.1·grade + 0.01·shed + noise, all independent."""
    random = np.random.default_rng(seed)
    size, town = random.lognormal(5, 0.4, count).round(), random.choice(list(TOWNS), count)
    grade, shed = random.integers(-2, 3, count), random.integers(0, 2, count)
    logs = 12 + 0.7 * np.log(size / 150) + np.array([TOWNS[each] for each in town]) + 0.1 * grade + 0.01 * shed
    price = np.exp(logs + random.normal(0, NOISE, count)).round()
    return {"size": size, "town": town, "grade": grade, "shed": shed, "price": price}


VARIANCES = {"size": 0.28**2, "town": np.var(list(TOWNS.values())), "grade": 0.02, "shed": 0.005**2}
NEW = houses(2_000, seed=1)


def scored(local, job, table, known):
    """The log price's RMSE, and the share of the prices that are inside their ranges."""
    found = local.predict(job, rows_of({name: table[name] for name in known}))
    value, low, high = np.array([[each[part] for part in ("value", "low", "high")] for each in found]).T
    return np.sqrt(np.mean(np.log(value / table["price"]) ** 2)), np.mean(
        (low <= table["price"]) & (table["price"] <= high)
    )


@pytest.fixture(scope="module")
def job(local):
    return local.train(houses(3_000))


@pytest.mark.parametrize(
    "known", [["size"], ["town"], ["size", "town"], ["town", "grade"], ["size", "town", "grade"]], ids=str
)
def test_the_error_is_near_the_least_that_the_facts_allow_and_the_range_holds(local, job, known):
    least = np.sqrt(NOISE**2 + sum(variance for name, variance in VARIANCES.items() if name not in known))
    assert scored(local, job, NEW, known) == (approx(least, rel=0.06), approx(0.9, abs=0.04))


@pytest.mark.parametrize("options", [{"kind": "linear"}, {"kind": "mlp", "epochs": 20}], ids=["linear", "mlp"])
@pytest.mark.slow
def test_other_kinds_take_a_few_facts_too(local, options):
    """In `homes`, a town adds 25,000 three times in ten and takes 10,000 twice, which is 5,500 on average."""
    [found] = local.predict(local.train(homes(2_000, noise=3_000), **options), [{"sqft": 1_400, "rooms": 4}])
    assert found["value"] == approx(30_000 + 120 * 1_400 + 8_000 * 4 + 5_500, abs=4_000)
    assert found["high"] - found["low"] == approx(40_000, rel=0.25)


def test_a_classifier_gives_the_probabilities_of_a_model_of_those_facts(local):
    table = houses(3_000)
    table["price"] = np.where(table["price"] > np.median(table["price"]), "dear", "cheap")
    sizes, job = np.array([100, 150, 220]), local.train(table)
    expected = LogisticRegression(alpha=0.01).fit(np.log(table["size"])[:, None], table["price"])
    found = [each["probabilities"]["dear"] for each in local.predict(job, rows_of({"size": sizes}))]
    assert found == approx(expected.predict_proba(np.log(sizes)[:, None])[:, 1], abs=0.13)


def test_a_map_alone_finds_a_dear_spot(local):
    random = np.random.default_rng(0)
    north, east, size = random.uniform(0, 1, (3, 4_000))
    spots = np.sin(3 * np.pi * north) * np.sin(3 * np.pi * east)
    job = local.train({"north": north, "east": east, "size": size, "price": 100 + 40 * spots + size}, kind="linear")
    assert [local.price(job, {"north": 0.5, "east": east}) for east in (0.5, 1 / 6)] == approx([140, 60], abs=7)


def test_rows_of_one_batch_may_know_different_fields(local, job):
    rows = [{"size": 120}, rows_of(NEW)[0], {"TOWN": "town 3"}, {"size": 300}, {"size": 99, "town": None}]
    together, apart = local.predict(job, rows), [local.predict(job, [row])[0] for row in rows]
    assert [(each["value"], each["low"]) for each in together] == [
        approx((each["value"], each["low"])) for each in apart
    ]
    assert [codes(each) for each in together[:2]] == [["fields_left_out"], []]
    assert together[0]["warnings"][0]["columns"] == ["grade", "shed", "town"]


def test_null_is_unknown_unless_the_table_had_gaps_there(local):
    table = homes(noise=3_000)
    has_garage = np.arange(300) % 3 > 0
    table |= {"garage": np.where(has_garage, "yes", ""), "price": table["price"] + 30_000 * has_garage}
    job, facts = local.train(table, kind="linear"), {"sqft": 1_400, "rooms": 4, "town": "Aston"}
    assert local.price(job, facts | {"garage": None}) == approx(230_000, abs=2_000)
    assert local.price(job, facts) == approx(250_000, abs=6_000)
    assert local.price(job, {"sqft": 1_400, "town": None}) == local.price(job, {"sqft": 1_400})


@pytest.mark.parametrize(("row", "strict"), [({}, False), ({"price": 5}, False), ({"size": 100}, True)], ids=str)
def test_no_fact_at_all_is_refused_and_so_is_any_left_out_when_strict(local, job, row, strict):
    with pytest.raises(InvalidError, match="grade") as refusal:
        local.predict(job, [row], strict=strict)
    assert refusal.value.code == "missing_field"


def test_reasons_speak_only_of_the_facts_sent(local, job):
    usual = local.version(job)["example"]
    [found] = local.predict(job, [{"size": usual["size"], "town": "town 11", "grade": None}], explain=True)
    assert found["contributions"] == approx({"size": 0, "town": found["value"] - found["baseline"]})
    assert found["value"] / found["baseline"] == approx(np.exp(0.5 - TOWNS[usual["town"]]), rel=0.06)


def test_a_new_level_is_priced_from_the_other_facts_with_a_range_that_holds(local, job):
    moved = NEW | {"town": np.char.add("new ", NEW["town"])}
    error, coverage = scored(local, job, moved, list(VARIANCES))
    assert (error, coverage > 0.85) == (approx(np.sqrt(NOISE**2 + VARIANCES["town"]), rel=0.06), True)
    assert codes(local.predict(job, rows_of(moved)[:1])[0]) == ["unseen_category"]


def test_only_so_many_sets_of_facts_are_kept(local):
    x = np.random.default_rng(0).normal(size=(7, 30))
    job = local.train({f"x{j}": column for j, column in enumerate(x)} | {"price": x.sum(axis=0)}, kind="linear")
    local.predict(job, [{f"x{j}": 0 for j in range(7) if number >> j & 1} for number in range(1, MOST_MODELS + 10)])
    assert len(job["pricer"].estimator.partial._models) == MOST_MODELS


def test_a_range_is_narrow_for_a_common_item_and_wide_for_an_odd_one(local):
    random = np.random.default_rng(0)
    is_odd = random.random(4_000) < 0.15
    make = np.where(is_odd, np.char.add("rare ", random.integers(0, 200, 4_000).astype(str)), "common")
    age = random.uniform(0, 10, 4_000)
    price = 20_000 - 500 * age + random.normal(0, np.where(is_odd, 3_000, 1_000))
    job = local.train({"make": make, "age": age, "price": price}, kind="linear")
    common, odd = local.predict(job, [{"make": name, "age": 5} for name in ("common", "never seen")])
    assert (common["high"] - common["low"], odd["high"] - odd["low"]) == approx((3_290, 9_870), rel=0.3)


@pytest.mark.parametrize(("name", "value"), [("rooms", 39), ("rooms", 25), ("grade", 15), ("built", 2035)])
def test_absurd_values_are_out_of_range_even_near_the_tables_extremes(local, name, value):
    random = np.random.default_rng(0)
    table = {"rooms": random.integers(1, 7, 3_000), "grade": random.integers(1, 14, 3_000)}
    table |= {"built": random.integers(1900, 2016, 3_000), "price": random.normal(size=3_000)}
    table["rooms"][0], usual = 33, {"rooms": 6, "grade": 13, "built": 2017}
    found = local.predict(local.train(table, kind="linear"), [usual, usual | {name: value}])
    assert [codes(each) for each in found] == [[], ["out_of_range"]]


def test_the_date_may_be_left_out_or_be_today(local):
    job, undated = local.train(dated_homes(), kind="linear"), {"sqft": 2_000, "town": "Aston"}
    dates = [{}, {"sold": None}, {"sold": "2025-02-03"}, DATED_HOME, {"sold": "Today"}]
    left_out, null, last, earlier, today = local.predict(job, [undated | each for each in dates])
    assert (local.version(job)["time"], left_out["as_of"], earlier["as_of"]) == ("sold", "2025-02-03", "2024-06-01")
    assert left_out == null == last
    assert (codes(last), codes(today), today["as_of"]) == ([], ["stale_model"], datetime.now(UTC).date().isoformat())


@pytest.mark.parametrize("rise", [0, 0.15])
def test_a_range_widens_with_the_years_by_how_the_market_has_moved(local, rise):
    def market(**options):
        table = dated_homes(1_100, **options)
        days = options.get("first_day", 0) + np.arange(1_100)
        return table | {"price": (table["price"] * np.exp(rise * days / 365)).round()}

    job, later = local.train(market(), validation=0.2), market(seed=1, first_day=1_500)
    dated = local.predict(job, [DATED_HOME | {"sold": f"{year}-01-01"} for year in (2027, 2029, 2033)])
    now, soon, far = (np.log(each["high"] / each["low"]) for each in dated)
    assert now < soon < far
    assert (far > 5 * now) == (rise > 0)
    assert scored(local, job, later, ["sold", "sqft", "town"])[1] > 0.85


@pytest.mark.parametrize(
    ("options", "time"),
    [({}, "closed"), ({"exclude": ["closed"]}, None), ({"time": "Built"}, "built"), ({"time": None}, None)],
)
def test_which_date_is_the_time_of_sale(local, options, time):
    table = dated_homes(30)
    table |= {"built": np.flip(table["sold"]), "closed": table.pop("sold")}
    assert local.planned(table, **options)[1].time == time
