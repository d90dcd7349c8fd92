"""From a spreadsheet to a price."""

import csv
import re

import numpy as np
from playwright.sync_api import expect
from pytest import approx
from tests.browser.steps import card, drop, follow, press, train
from tests.harness import to_csv
from tests.sales import ENDLESS, HOME_PRICE, homes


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
    for chart in ("Predicted against actual", "Residuals"):
        expect(card(page, chart).locator(".dot").first).to_be_attached()
    expect(card(page, "What matters most").get_by_role("listitem").first).to_contain_text("sqft")
    expect(card(page, "Coefficients").get_by_role("row", name="sqft").get_by_role("cell").nth(1)).to_have_text("120")

    follow(page, "Price")
    page.get_by_label(re.compile("^sqft")).fill("1400")
    page.get_by_label(re.compile("^rooms")).fill("4")
    page.get_by_role("combobox", name="town").select_option("Brook")
    expect(page.locator("output")).to_have_text(f"{HOME_PRICE:,}")
    expect(page.get_by_text("90% of such sales fall between")).to_be_visible()
    expect(card(page, "Estimated price").get_by_role("listitem").filter(has_text="town")).to_contain_text("+25,000")
    expect(page.get_by_label("agent")).to_have_count(0)


def test_a_type_is_corrected_and_a_failed_correction_springs_back(page, service):
    page.goto(service.url)
    drop(page, homes(), "corrected.csv")
    page.get_by_label("Type of rooms").select_option("category")
    expect(page.get_by_role("row", name="rooms").first).to_contain_text(f"{len(set(homes()['rooms']))} values")
    assert [each["name"] for each in service.get("/datasets")["datasets"]].count("corrected.csv") == 1
    page.context.set_offline(True)
    page.get_by_label("Type of town").select_option("id")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.get_by_label("Type of town")).to_have_value("category")
    name = train(page)
    expect(page.get_by_text("went live")).to_be_visible()
    assert {"name": "rooms", "type": "category"} in service.get(f"/models/{name}/versions/1")["features"]


def test_reading_notes_are_shown_and_a_guess_is_overridden(page, service):
    page.goto(service.url)
    drop(page, "sold,price\n01/02/2024,5\n03/04/2024,7\n05/06/2024,9\n")
    expect(card(page, "How the file was read")).to_contain_text('"sold"')
    for day_first, date in [("true", "2024-02-01"), ("false", "2024-01-02")]:
        page.get_by_text("Read it differently").click()
        page.get_by_role("combobox", name="Dates").select_option(day_first)
        press(page, "Read again")
        expect(card(page, "First rows")).to_contain_text(date)
        expect(page.locator("details")).not_to_have_attribute("open", "")


def test_a_running_job_is_watched_and_cancelled(page, service):
    job = service.submit(homes(noise=9_000), **ENDLESS)
    page.goto(f"{service.url}/#/jobs/{job['id']}")
    expect(card(page, "Loss").locator(".line.first")).to_be_attached()
    epoch = page.locator("dd").first
    expect(epoch).not_to_have_text(epoch.inner_text())
    press(page, "Cancel")
    expect(page.get_by_text("No version was saved")).to_be_visible()
    assert service.job(job)["status"] == "cancelled"


def test_a_diverged_job_offers_a_rate_that_works(page, service, dataset):
    job = service.run(dataset, kind="linear", learning_rate=50, epochs=100)
    page.goto(f"{service.url}/#/jobs/{job['id']}")
    expect(page.get_by_role("alert")).to_contain_text("diverged")
    page.get_by_role("button", name="Train again").click()
    expect(page.get_by_text("went live")).to_be_visible()


def test_with_one_feature_the_line_settles_on_the_least_squares_fit(page, service):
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


def test_versions_are_rolled_back_and_promoted(page, service, dataset):
    name = service.train(dataset, kind="linear")["model"]
    service.train(dataset, kind="linear", model=name)
    page.goto(f"{service.url}/#/models/{name}/versions")
    for action, live in [("Roll back", 1), ("Promote", 2)]:
        press(page, action)
        expect(page.get_by_text(f"Version {live} is live")).to_be_visible()
        assert service.get(f"/models/{name}")["live"] == live


def test_the_form_warns_and_shows_no_price_for_nonsense(page, service, model):
    page.goto(f"{service.url}/#/models/{model['model']}/price")
    page.get_by_role("combobox", name="town").select_option(label="Other…")
    page.get_by_role("textbox", name="Other town").fill("Dale")
    expect(page.get_by_text('was never "Dale"')).to_be_visible()
    page.get_by_label(re.compile("^sqft")).press_sequentially("e")
    expect(page.get_by_role("alert")).to_contain_text("sqft")
    expect(page.locator("output")).to_have_count(0)


def test_a_whole_file_is_priced(page, service, model):
    table = homes(20, seed=3)
    page.goto(f"{service.url}/#/models/{model['model']}/price")
    with page.expect_download() as download:
        drop(page, to_csv(table), "new.csv")
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert [float(row["predicted"]) for row in rows] == approx(table["price"])
    assert download.value.suggested_filename == "new-priced.csv"


def test_a_classifier_has_its_own_words(page, service):
    job = service.train({"x": list(range(60)), "size": ["small"] * 30 + ["large"] * 30}, "size")
    page.goto(f"{service.url}/#/models/{job['model']}")
    expect(page.get_by_text("It names the right size")).to_be_visible()
    follow(page, "Price")
    page.get_by_role("spinbutton").fill("55")
    expect(page.locator("output")).to_have_text("large")


def test_a_model_without_coefficients_says_what_it_learned(page, service, model):
    chosen = {"log_target": True, "curves": ["sqft", "rooms"], "interactions": [], "location": [], "words": []}
    learned = service.version(model) | {"coefficients": None, "chosen": chosen | {"weights": 40}}
    page.route("**/versions/1", lambda route: route.fulfill(json=learned))
    page.goto(f"{service.url}/#/models/{model['model']}")
    expect(card(page, "What it learned")).to_contain_text("The effect of sqft and rooms follows a curve")
