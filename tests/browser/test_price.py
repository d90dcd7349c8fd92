"""The price form, and the pricing of a file."""

import csv
import re

import numpy as np
import pytest
from playwright.sync_api import expect
from pytest import approx
from tests.browser.steps import amounts, card, control, drop, enter, follow, press, visit
from tests.harness import ok
from tests.sales import HOME, HOME_PRICE, dated_homes, homes

WEIGHTS = {f"x{j}": 1_000 * 1.3**j for j in range(12)}


@pytest.fixture(scope="module")
def wide(service):
    """Twelve columns of one spread, of which the later ones count for more."""
    random = np.random.default_rng(0)
    columns = {name: random.integers(0, 10, 400) for name in WEIGHTS}
    price = sum(columns[name] * weight for name, weight in WEIGHTS.items()) + random.normal(0, 3_000, 400)
    return service.train(columns | {"price": price.round()}, kind="linear")


@pytest.fixture(scope="module")
def dated(service):
    return service.train(dated_homes(), kind="linear")


def test_the_form_starts_empty_and_sends_only_what_was_entered(page, service, model):
    visit(page, service, model, "/price")
    expect(page.get_by_text("Enter what you know")).to_be_visible()
    expect(page.locator("output")).to_have_count(0)
    with page.expect_request("**/predict") as sent:
        enter(page, sqft=1400)
    assert sent.value.post_data_json["instances"] == [{"sqft": 1400}]
    expect(page.get_by_text("From 1 of 3 facts")).to_be_visible()
    expect(page.locator(".notice.warning")).to_have_count(0)
    press(page, "Clear")
    expect(control(page, "sqft")).to_have_value("")
    expect(page.locator("output")).to_have_count(0)


def test_the_most_telling_fields_come_first_and_the_range_narrows_as_they_are_added(page, service, wide):
    visit(page, service, wide, "/price")
    shown = page.locator(".fields label.field:visible")
    expect(shown).to_have_text([*WEIGHTS][:5:-1])
    expect(page.get_by_text("6 more details")).to_be_visible()
    for count, name in enumerate(["x11", "x10", "x9"], 1):
        enter(page, **{name: 5})
        expect(page.get_by_text(f"From {count} of 12 facts")).to_be_visible()
    ranges = [amounts(text)[-2:] for text in page.locator(".ranges li > :last-child").all_inner_texts()]
    first, second, third = (high - low for low, high in ranges)
    assert first > second > third


def test_none_can_be_chosen_where_the_table_had_blanks(page, service):
    garage = np.resize(["attached", "detached", ""], 90)
    price = 1_000 * np.arange(100, 190) + 20_000 * (garage == "attached") + 10_000 * (garage == "detached")
    job = service.train({"area": np.arange(100, 190), "garage": garage, "price": price}, kind="linear")
    visit(page, service, job, "/price")
    enter(page, area=150, garage="None (blank in the table)")
    expect(page.locator("output")).to_have_text("150,000")
    expect(card(page, "Estimated price")).to_contain_text("garage: none")
    expect(page.locator(".notice.warning")).to_have_count(0)


def test_comparable_sales_are_adjusted_to_the_item(page, service, model):
    visit(page, service, model, "/price")
    enter(page, **HOME)
    adjusted = page.get_by_role("row", name="Adjusted price").get_by_role("cell")
    expect(adjusted).to_have_text(["Adjusted price", "", *[f"{HOME_PRICE:,}"] * 5])
    sold = amounts(page.get_by_role("row", name="Sold for").inner_text())
    assert [np.abs(homes()["price"] - price).min() <= 50 for price in sold] == [True] * 5


def test_the_page_prints_as_one_page_with_the_facts_and_no_form(page, service, wide):
    visit(page, service, wide, "/price")
    page.get_by_text("6 more details").click()
    enter(page, **{f"{name}$": 7 for name in WEIGHTS})
    expect(page.get_by_text("From 12 of 12 facts")).to_be_visible()
    expect(page.get_by_text("Other details")).to_be_visible()
    page.emulate_media(media="print")
    expect(page.locator(".facts dd:visible")).to_have_text(["7"] * 12)
    expect(page.locator("input:visible, button:visible, pre:visible")).to_have_count(0)
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_a_warning_marks_its_field_and_nonsense_gets_no_price(page, service, model):
    visit(page, service, model, "/price")
    enter(page, town="Other…", rooms=3)
    page.get_by_role("textbox", name="Other town").fill("Dale")
    expect(control(page, "town")).to_have_accessible_description(re.compile('was never "Dale"'))
    expect(page.locator(".marked")).to_have_count(1)
    control(page, "sqft").press_sequentially("e")
    expect(page.get_by_role("alert")).to_contain_text("sqft")
    expect(page.locator(".marked")).to_contain_text("sqft")
    expect(page.locator("output")).to_have_count(0)


def test_on_a_phone_the_price_stays_in_sight_while_typing(page, service, wide):
    page.set_viewport_size({"width": 360, "height": 400})
    visit(page, service, wide, "/price")
    page.get_by_text("6 more details").click()
    enter(page, x0=5)
    expect(page.locator(".price-bar strong")).to_have_text(page.locator("output").inner_text())
    for element in (page.locator(".price-bar"), control(page, "x0")):
        expect(element).to_be_in_viewport(ratio=1)


def test_the_entries_survive_another_tab_and_the_form_follows_the_live_version(page, service, dataset):
    job = service.train(dataset, kind="linear")
    dearer = homes() | {"price": 2 * homes()["price"]}
    service.train(dearer, kind="linear", model=job["model"], promote=False)
    visit(page, service, job, "/price")
    enter(page, **HOME)
    expect(page.locator("output")).to_have_text(f"{HOME_PRICE:,}")
    follow(page, "Versions")
    expect(page.get_by_text("2 versions")).to_be_visible()
    follow(page, "Price")
    expect(page.locator("output")).to_have_text(f"{HOME_PRICE:,}")
    ok(service.http.put(f"/models/{job['model']}/live", json={"version": 2}))
    expect(page.locator("output")).to_have_text(f"{2 * HOME_PRICE:,}")
    expect(page.locator(".heading")).to_contain_text("Version 2")
    ok(service.http.delete(f"/models/{job['model']}"), 204)
    expect(page.get_by_role("alert")).to_contain_text("There is no model")
    expect(page.locator("output")).to_have_count(0)


def test_the_price_says_which_date_it_is_for(page, service, dated):
    visit(page, service, dated, "/price")
    enter(page, sqft=2000)
    expect(page.get_by_text("as of 3 Feb 2025, the date of the last sale")).to_be_visible()
    press(page, "Today")
    expect(control(page, "sold")).to_have_accessible_description(re.compile("after the last sale"))


def test_a_priced_file_is_rounded_needs_no_date_and_counts_the_rows_without_a_price(page, service, dated):
    rows = [{"sqft": 1000 + 37 * n, "town": "Aston"} for n in range(30)]
    visit(page, service, dated, "/price")
    with page.expect_download() as download:
        drop(page, "sqft,town\n" + "".join(f"{row['sqft']},Aston\n" for row in rows) + "large,Brook\n", "new.csv")
    expect(page.get_by_text("could not be priced: 1 of 31")).to_be_visible()
    assert download.value.suggested_filename == "new-priced.csv"
    *priced, last = (row["predicted"] for row in csv.DictReader(download.value.path().read_text().splitlines()))
    assert [*map(float, priced)] == approx([round(each["value"], -2) for each in service.predict(dated, rows)])
    assert last == ""
