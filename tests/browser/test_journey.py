"""From a spreadsheet to a price."""

import re

import numpy as np
from playwright.sync_api import expect
from tests.browser.steps import card, drop, enter, follow, press, train
from tests.sales import ENDLESS, HOME, HOME_PRICE, homes


def test_a_spreadsheet_becomes_a_price(page, service):
    table = homes() | {"agent": ["Ann", "Bo", "Cy"] * 100}
    page.goto(service.url)
    drop(page, table)
    expect(page.get_by_text("300 rows · 5 columns")).to_be_visible()
    expect(card(page, "First rows").locator("tbody tr").first).to_contain_text(f"{table['price'][0]:,.0f}")
    expect(page.get_by_label("Column to predict")).to_have_value("price")
    page.get_by_label("Use agent").uncheck()
    page.get_by_label("Kind of model").select_option("linear")
    train(page, Learning_rate=0.3, Epochs=120)

    expect(page.get_by_text("Version 1 was saved and went live")).to_be_visible()
    expect(page.get_by_text("120 of 120")).to_be_visible()
    for curve in ("first", "second"):
        assert len(card(page, "Loss").locator(f".line.{curve}").get_attribute("points").split()) == 121

    follow(page, "See how good it is")
    expect(page.get_by_text("Half of its estimates are within 0% of the real price")).to_be_visible()
    for chart in ("Predicted against actual", "Errors"):
        expect(card(page, chart).locator(".dot").first).to_be_attached()
    expect(card(page, "What matters most").get_by_role("listitem").first).to_contain_text("sqft")
    expect(card(page, "Coefficients").get_by_role("row", name="sqft").get_by_role("cell").nth(1)).to_have_text("120")

    follow(page, "Price")
    enter(page, **HOME)
    expect(page.locator("output")).to_have_text(f"{HOME_PRICE:,}")
    expect(page.get_by_text("90% of such sales fall between")).to_be_visible()
    expect(card(page, "Estimated price").get_by_role("listitem").filter(has_text="town: Brook")).to_contain_text(
        "+25,000"
    )
    expect(page.get_by_label("agent")).to_have_count(0)


def test_a_running_job_is_watched_and_cancelled(page, service):
    job = service.submit(homes(noise=9_000), **ENDLESS)
    page.goto(f"{service.url}/#/jobs/{job['id']}")
    expect(card(page, "Loss").locator(".line.first")).to_be_attached()
    expect(page.locator(".figures")).to_contain_text(re.compile(r"StageFittingTime[1-9]\d* s"))
    epoch = page.locator(".figures div", has_text="Epoch").locator("dd")
    expect(epoch).not_to_have_text(epoch.inner_text())
    press(page, "Cancel")
    expect(page.get_by_text("No version was saved")).to_be_visible()
    assert service.job(job)["status"] == "cancelled"


def test_with_one_feature_the_line_ends_at_the_least_squares_fit(page, service):
    table = homes(noise=9_000)
    slope, _ = np.polyfit(table["sqft"], table["price"], 1)
    page.goto(service.url)
    drop(page, {"sqft": table["sqft"], "price": table["price"]})
    press(page, "Set that up")
    train(page, Epochs=300)
    view = card(page, "The line, epoch by epoch")
    expect(view.locator(".formula")).to_contain_text(re.compile(rf"Epoch 300.* \+ {slope:.4g} × sqft"))
    expect(view.locator(".dot")).to_have_count(300)
    view.get_by_role("slider").press("Home")
    expect(view.locator(".formula")).to_contain_text(f"Epoch 0price = {table['price'].mean():,.0f} + 0 × sqft")
    press(page, "Replay")
    expect(view.locator(".formula")).to_contain_text("Epoch 300")


def test_a_classifier_has_its_own_words(page, service):
    job = service.train({"x": list(range(60)), "size": ["small"] * 45 + ["large"] * 15}, "size")
    page.goto(f"{service.url}/#/models/{job['model']}")
    expect(page.get_by_text("It names the right size")).to_be_visible()
    expect(page.get_by_text("Always saying “small” would be right 75% of the time")).to_be_visible()
    follow(page, "Price")
    page.get_by_role("spinbutton").fill("58")
    expect(page.locator("output")).to_have_text("large")


def test_a_model_without_coefficients_says_what_it_learned(page, service, model):
    chosen = {"log_target": True, "curves": ["sqft", "rooms"], "interactions": [], "location": [], "words": []}
    learned = service.version(model) | {"coefficients": None, "chosen": chosen | {"weights": 40}}
    page.route("**/versions/1", lambda route: route.fulfill(json=learned))
    page.goto(f"{service.url}/#/models/{model['model']}")
    expect(card(page, "What it learned")).to_contain_text("The effect of sqft and rooms follows a curve")
