"""Ranges, reasons, metrics and safe retraining."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import linregress
from tests.harness import codes, ok, path_of
from tests.sales import HOME, HOME_PRICE, homes, market, rows_of


def spreading(count, seed=0):
    """Errors are a fifth of the price, which spans a factor of twenty."""
    random = np.random.default_rng(seed)
    size = random.uniform(10, 200, count)
    return {"size": size, "price": 1_000 * size * random.lognormal(0, 0.2, count)}


def evaluated(service, job, table, **options):
    return ok(service.http.post(f"{path_of(job)}/evaluate", json={"dataset": service.upload(table)["id"], **options}))


@pytest.mark.parametrize(("kind", "count"), [("linear", 450), ("linear", 10_000), ("mlp", 10_000), ("auto", 10_000)])
@pytest.mark.slow
def test_ninety_percent_ranges_hold_for_cheap_and_dear_alike(local, kind, count):
    job, new = local.train(spreading(count), kind=kind), spreading(9_000, seed=1)
    low, high = np.array([[each["low"], each["high"]] for each in local.predict(job, rows_of(new))]).T
    held = ((low <= new["price"]) & (new["price"] <= high))[np.argsort(new["size"])]
    assert [third.mean() for third in np.split(held, 3)] == approx([0.9] * 3, abs=0.05)


def test_a_higher_level_is_wider_until_the_table_is_too_small_to_tell(local):
    job = local.train(spreading(100), kind="linear")
    half, most, nearly_all = (local.predict(job, [{"size": 99}], interval=level)[0] for level in (0.5, 0.95, 0.999))
    assert 0 < most["low"] < half["low"] < half["value"] < half["high"] < most["high"]
    assert (nearly_all["low"], nearly_all["high"]) == (None, None)


def test_strict_refuses_what_would_be_a_warning(service, model):
    assert service.price(model, HOME, strict=True) == approx(HOME_PRICE)
    error = ok(service.ask(model, [HOME, HOME | {"town": "Dale"}], strict=True), 422)
    assert (error["code"], error["row"], error["field"]) == ("unseen_category", 1, "town")


def test_a_lines_contributions_are_its_terms(service, model):
    typical, [prediction] = service.version(model)["example"], service.predict(model, [HOME], explain=True)
    terms = {"sqft": 120 * (1400 - typical["sqft"]), "rooms": 8_000 * (4 - typical["rooms"]), "town": 25_000}
    assert (prediction["contributions"], prediction["baseline"]) == (
        approx(terms),
        approx(service.price(model, typical)),
    )


@pytest.mark.parametrize("options", [{}, {"kind": "mlp", "epochs": 20}], ids=["auto", "mlp"])
def test_contributions_sum_to_the_price(local, options):
    job = local.train(market(200)[0], validation=0, **options)
    rows = [*rows_of(market(5, seed=1)[0]), {"size": None, "age": 3, "pool": "maybe", "north": 0, "east": 0}]
    for each in local.predict(job, rows, explain=True):
        assert each["baseline"] + sum(each["contributions"].values()) == approx(each["value"])


def test_the_contributions_to_a_product_are_its_shapley_values(local):
    """For price = a·b, a is owed its own change times the mean of b's two values. A column of noise is owed nothing."""
    a, b, idle = np.random.default_rng(0).uniform(10, 30, (3, 600))
    job = local.train({"a": a, "b": b, "idle": idle, "price": a * b}, validation=0)
    usual, [found] = local.version(job)["example"], local.predict(job, [{"a": 28, "b": 13, "idle": 12}], explain=True)
    owed = {"a": (28 - usual["a"]) * (13 + usual["b"]) / 2, "b": (13 - usual["b"]) * (28 + usual["a"]) / 2, "idle": 0}
    assert found["contributions"] == approx(owed, abs=1)


def test_valuers_ratio_statistics(service):
    job = service.train({"estimate": [1, 2, 4], "price": [1, 2, 4]}, kind="linear")
    estimate, price = np.array([95, 230, 280, 500, 540, 900.0]), np.array([100, 200, 300, 400, 600, 1100.0])
    ratio, middle = estimate / price, (280 / 300 + 95 / 100) / 2
    expected = {
        "median_ratio": middle,
        "cod": 100 * sum(abs(r - middle) for r in ratio) / 6 / middle,
        "prd": (sum(ratio) / 6) / (2545 / 2700),
        "prb": linregress(np.log2((estimate / middle + price) / 2), (ratio - middle) / middle).slope,
        "mdape": (0.1 + 0.15) / 2,
        "within_10_percent": 3 / 6,
        "baseline_rmse": np.sqrt(np.mean((price - 7 / 3) ** 2)),
    }
    metrics = evaluated(service, job, {"estimate": estimate, "price": price})["metrics"]
    assert {name: metrics[name] for name in expected} == approx(expected)


def test_two_versions_are_scored_on_the_rows_that_neither_saw(service):
    table = homes(count=300, noise=5_000)
    first = service.train({name: cells[:100] for name, cells in table.items()}, kind="linear")
    second = service.train(
        {name: cells[50:200] for name, cells in table.items()}, kind="linear", model=first["model"], features=["sqft"]
    )
    both, rest = evaluated(service, second, table, against=1), {name: cells[200:] for name, cells in table.items()}
    assert both["rows_seen"] == 200
    assert both["metrics"] == approx(evaluated(service, second, rest)["metrics"])
    assert both["against"]["metrics"] == approx(evaluated(service, first, rest)["metrics"])


@pytest.mark.parametrize("month", ["among the old rows", "new rows"])
@pytest.mark.slow
def test_a_model_of_one_month_does_not_replace_that_of_all(service, month):
    everything, _ = market(3_000)
    live = service.train(everything)
    few = {name: cells[:200] for name, cells in everything.items()} if "old" in month else market(200, seed=5)[0]
    job = service.train(few, model=live["model"])
    assert (job["promoted"], codes(job)) == (False, ["not_promoted"])
    assert "it errs" in job["warnings"][0]["message"]


def test_a_table_that_lacks_a_column_is_still_compared(service):
    live = service.train(homes(noise=3_000), kind="linear")
    poorer = {name: cells for name, cells in homes(noise=3_000, seed=1).items() if name != "town"}
    assert service.train(poorer, kind="linear", model=live["model"])["promoted"] is False


def test_a_split_by_date_is_not_held_against_a_retrain(service):
    table = homes(noise=3_000)
    table |= {"day": np.arange(300), "price": table["price"] * (1 + (np.arange(300) / 400) ** 6)}
    live = service.train(table, kind="linear")
    assert service.train(table, kind="linear", model=live["model"], split_by="day")["promoted"] is True


def test_evaluation_refuses_another_unit(service):
    feet, metres = (
        {"size": [f"{size} {unit}" for size in range(50, 70)], "price": range(20)} for unit in ("sqft", "m2")
    )
    request = {"dataset": service.upload(metres)["id"]}
    reply = service.http.post(f"{path_of(service.train(feet, kind='linear'))}/evaluate", json=request)
    assert ok(reply, 422)["code"] == "wrong_unit"


def test_a_retrain_on_more_rows_goes_live(service):
    table = homes(count=2_400, noise=9_000)
    live = service.train({name: cells[:2_000] for name, cells in table.items()}, kind="linear")
    assert service.train(table, kind="linear", model=live["model"])["promoted"] is True


def test_the_holdout_is_what_the_metrics_were_measured_on(service):
    job = service.train(homes(noise=5_000), kind="linear")
    errors = [each["predicted"] - each["actual"] for each in service.get(f"{path_of(job)}/holdout")["holdout"]]
    assert (len(errors), np.abs(errors).mean()) == (300, approx(service.version(job)["metrics"]["mae"]))


def test_the_schema_has_what_a_form_needs_and_no_rare_level(service):
    table = homes()
    job = service.train(table | {"town": ["One Lane", *table["town"][1:]]}, kind="linear")
    schema = service.get(f"/models/{job['model']}/schema")
    number, _, category = ({name: each[name] for name in each if name != "importance"} for each in schema["fields"])
    extremes = {"min": table["sqft"].min(), "max": table["sqft"].max()}
    assert number == {"name": "sqft", "type": "number", "has_blanks": False, **extremes}
    assert category == {"name": "town", "type": "category", "has_blanks": False, "levels": ["Aston", "Brook", "Cliff"]}
    assert codes(service.predict(job, [schema["example"]])[0]) == []
