"""A model's Accuracy and Versions pages."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect
from pytest import approx
from tests.browser.steps import amounts, card, drop, press, visit
from tests.sales import HOME, HOME_PRICE, dated_homes, homes


def test_the_weakest_group_is_named_and_errors_are_drawn_as_shares(page, service):
    """Cheap items, all in Cliff, are 20% off, and expensive ones 2%, which is more in money."""
    random = np.random.default_rng(0)
    town = np.resize(["Cliff", "Aston"], 400)
    price = np.where(town == "Cliff", 1e4 * random.normal(1, 0.2, 400), 1e6 * random.normal(1, 0.02, 400))
    visit(page, service, service.train({"town": town, "price": price.round()}, kind="linear"))
    weak = card(page, "Where it is weak")
    expect(weak.locator("tbody tr")).to_have_count(10)
    page.get_by_label("Group by").select_option("town")
    expect(weak).to_contain_text("It errs most for Cliff")
    dots = card(page, "Errors").locator(".dot")
    expect(dots).to_have_count(400)
    x, y = np.array(dots.evaluate_all("all => all.map(dot => [dot.cx.baseVal.value, dot.cy.baseVal.value])")).T
    assert y[x < x.mean()].std() > 5 * y[x > x.mean()].std()
    page.get_by_text("What these mean").first.click()
    expect(page.get_by_text("root mean squared error")).to_be_visible()


def test_the_market_is_drawn(page, service):
    table = dated_homes(366)
    table["price"] = (table["price"] * 1.5 ** (np.arange(366) / 366)).round()
    visit(page, service, service.train(table, kind="linear"))
    market = card(page, "The market")
    expect(market).to_contain_text("From Jan 2024 to Dec 2024, prices rose")
    assert amounts(market.locator("p").last.inner_text())[-1] == approx(100 * (1.5 ** (11 / 12) - 1), abs=10)
    assert len(market.locator(".line.first").get_attribute("points").split()) == 12


@pytest.mark.parametrize(("factor", "verdict"), [(1, "It still holds"), (1.5, "It is out of date")])
def test_a_file_of_new_sales_is_checked_and_not_kept(page, service, factor, verdict):
    visit(page, service, service.train(homes(noise=9_000), kind="linear"))
    stored, new = service.get("/datasets"), homes(noise=9_000, seed=4)
    drop(page, new | {"price": factor * new["price"]})
    expect(page.get_by_text(verdict)).to_be_visible()
    assert service.get("/datasets") == stored


def test_versions_show_what_differs_and_are_rolled_back_promoted_and_deleted(page, service, dataset):
    job = service.train(dataset, kind="linear")
    service.train(homes(200), kind="linear", model=job["model"], exclude=["town"], l2=0.5, promote=True)
    visit(page, service, job, "/versions")
    for row, second, first in [
        ("Table", "200 rows", "300 rows"),
        ("Columns", "without town", "with town"),
        ("Options that differ", "l2 0.5", "l2 0"),
    ]:
        cells = page.get_by_role("row", name=re.compile(f"^{row}")).get_by_role("cell")
        expect(cells).to_contain_text([row, second, first])
    for action, live in [("Roll back", 1), ("Promote", 2)]:
        press(page, action)
        expect(page.get_by_text(f"Version {live} is live")).to_be_visible()
        assert service.get(f"/models/{job['model']}")["live"] == live
    press(page, "Delete")
    expect(page.get_by_text("1 version ·")).to_be_visible()
    press(page, "Delete model")
    expect(page.get_by_text("From past sales to a price")).to_be_visible()
    assert service.http.get(f"/models/{job['model']}").status_code == 404


def test_a_version_is_exported_and_imported_as_a_new_model_and_as_a_new_version(page, service, model, tmp_path):
    visit(page, service, model, "/versions")
    with page.expect_download() as download:
        press(page, "Checkpoint")
    download.value.save_as(file := tmp_path / "imported-1.zip")
    page.goto(service.url)
    page.get_by_text("Import a model").click()
    page.locator("details input[type=file]").set_input_files(file)
    expect(page.get_by_role("heading", level=1)).to_have_text("imported")
    assert service.price({"model": "imported"}, HOME) == approx(HOME_PRICE)
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("Imported as version 2")).to_be_visible()
