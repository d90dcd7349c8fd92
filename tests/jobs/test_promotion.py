"""A retrain goes live by itself only on evidence."""

import numpy as np
import pytest
from pytest import approx
from tests.harness import codes, ok
from tests.sales import DATED_HOME, dated_homes, joined

pytestmark = pytest.mark.slow


def repriced(change, count=420, **when):
    table = dated_homes(count, seed=1, **when)
    return table | {"price": change(table["price"])}


BAD_RETRAINS = {
    "shuffled prices": (repriced(np.random.default_rng(0).permutation), "errs"),
    "prices in thousands": (repriced(lambda prices: prices / 1_000), "are 0.00"),
    "prices doubled": (repriced(lambda prices: prices * 2), "times the live"),
    "two rows": (repriced(lambda prices: prices, count=2), ""),
    "a dozen rows": (repriced(lambda prices: prices * 1.2, count=12), "too few"),
    "new sales in thousands": (
        joined(dated_homes(), repriced(lambda prices: prices / 1_000, 300, first_day=400)),
        "times",
    ),
    "sizes in metres": (dated_homes(seed=1) | {"sqft": dated_homes(seed=1)["sqft"] * 0.0929}, "times"),
    "sizes as text": (dated_homes() | {"sqft": np.where(dated_homes()["sqft"] > 2_000, "large", "small")}, '"sqft"'),
}


@pytest.fixture(scope="module", params=[{}, {"split_by": "sold"}], ids=["random", "by date"])
def split(request):
    return request.param


@pytest.fixture(scope="module")
def live(service, split):
    return service.train(dated_homes(), **split)


@pytest.mark.parametrize("fault", BAD_RETRAINS)
def test_a_bad_retrain_is_held_back_with_the_reason(service, live, split, fault):
    table, reason = BAD_RETRAINS[fault]
    job = service.train(table, model=live["model"], **split)
    assert (job["promoted"], codes(job)[-1]) == (False, "not_promoted")
    assert reason in job["warnings"][-1]["message"]


@pytest.mark.parametrize("old", [400, 0], ids=["added", "alone"])
def test_new_sales_in_a_market_that_rose_go_live(service, split, old):
    live, later = service.train(dated_homes(), **split), repriced(lambda prices: prices * 1.12, 300, first_day=400)
    job = service.train(joined(dated_homes(old), later), model=live["model"], **split)
    assert job["promoted"], job["warnings"]
    assert service.price(job, DATED_HOME | {"sold": None}) == approx(300_000 * 1.12, rel=0.05)


def test_a_version_with_nothing_held_out_goes_live_only_if_its_prices_are_the_same(service):
    live = service.train(dated_homes(), kind="linear")
    tables = (dated_homes(), repriced(lambda prices: prices * 1.1))
    jobs = [service.train(table, kind="linear", model=live["model"], validation=0) for table in tables]
    assert [job["promoted"] for job in jobs] == [True, False]


def test_a_request_that_worked_keeps_working_after_a_promotion_or_a_rollback(service):
    first = dated_homes() | {"pool": np.resize(["yes", "no"], 400)}
    first["sqft"] = ["POA", *(f"{size} sqft" for size in first["sqft"][1:])]
    job = service.train(first, kind="linear")
    service.train(
        dated_homes() | {"agent": np.arange(400)}, kind="linear", model=job["model"], exclude=["agent"], promote=True
    )
    assert service.price(job, DATED_HOME | {"pool": "yes", "sqft": "2000 sqft"}) == approx(300_000, rel=0.06)
    assert codes(service.predict(job, [DATED_HOME | {"sqft": "POA"}])[0]) == ["missing_value"]
    ok(service.http.put(f"/models/{job['model']}/live", json={"version": 1}))
    assert service.price(job, DATED_HOME | {"pool": "no", "agent": 3}) == approx(300_000, rel=0.06)
    assert ok(service.ask(job, [DATED_HOME | {"pool": "no", "garden": 3}]), 422)["code"] == "unknown_field"


def test_a_surer_classifier_of_three_classes_goes_live(service):
    size = np.arange(300)
    table = {"size": size, "band": np.array(["small", "medium", "large"])[size // 100]}
    live = service.train(table, target="band", kind="logistic", l2=0.01)
    job = service.train(table, target="band", kind="logistic", l2=0.0001, model=live["model"])
    assert job["promoted"], job["warnings"]
