"""Advice is a button, and never the API's words."""

from playwright.sync_api import expect
from tests.browser.steps import card, drop, drop_several, enter, follow, press, train, visit
from tests.sales import dated_homes, homes

from pricefit.settings import Settings


def test_a_note_on_the_reading_offers_the_other_reading(page, service):
    page.goto(service.url)
    drop(page, {"Order": range(1, 301)} | homes())
    expect(card(page, "How the file was read")).to_contain_text("only tells rows apart")
    expect(page.locator("main")).not_to_contain_text("types=")
    press(page, "Read with Order as number")
    expect(page.get_by_label("Type of Order")).to_have_value("number")


def test_an_option_that_the_user_must_choose_gets_a_field(page, service):
    page.goto(service.url)
    drop(page, "1,5\n2,7\n4,8\n")
    note = card(page, "How the file was read").locator(".notice", has_text="header")
    note.get_by_label("Header row").fill("1")
    note.get_by_role("button").click()
    expect(page.get_by_text("2 rows · 2 columns")).to_be_visible()


def test_a_refused_upload_is_sent_again_with_its_remedy(page, service):
    page.goto(service.url)
    drop(page, "north,south\n")
    press(page, "Read with header row: 0")
    expect(page.get_by_text("1 row · 2 columns")).to_be_visible()


def test_a_refused_job_offers_the_kind_that_fits(page, service):
    page.goto(service.url)
    drop(page, homes())
    page.get_by_label("Column to predict").select_option("town")
    train(page, kind="linear")
    press(page, "Train again with kind “Classes”")
    expect(page.get_by_text("It names the right town")).to_be_visible()


def test_a_diverged_job_is_trained_again_as_it_was_asked_with_a_rate_that_works(page, service, dataset):
    asked = {"dataset": dataset["id"], "target": "price", "model": "diverged", "kind": "linear", "epochs": 100}
    job = service.run(dataset, **asked, learning_rate=50)
    page.goto(f"{service.url}/#/jobs/{job['id']}")
    expect(page.get_by_role("alert")).to_contain_text("diverged")
    expect(page.get_by_role("link", name="Back to the table")).to_have_attribute("href", f"#/tables/{dataset['id']}")
    with page.expect_request("**/jobs") as sent:
        page.get_by_role("button", name="Train again with learning rate").click()
    assert sent.value.post_data_json == asked | {"learning_rate": job["suggested_learning_rate"]}
    expect(page.get_by_text("went live")).to_be_visible()


def test_a_leak_is_left_out_and_the_held_back_version_is_made_live(page, service):
    table = homes(noise=20_000)
    job = service.train(table | {"fee": table["price"] * 0.03}, kind="linear", exclude=["town"])
    page.goto(f"{service.url}/#/jobs/{job['id']}")
    press(page, "Train again with fee left out")
    expect(page.get_by_text("Version 2 was saved, but did not go live")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("PUT")
    press(page, "Make version 2 live")
    expect(page.get_by_text("Version 2 was saved and went live")).to_be_visible()
    assert [field["name"] for field in service.get(f"/models/{job['model']}/schema")["fields"]] == ["sqft", "rooms"]


def test_too_many_epochs_are_cut_to_the_limit(page, service):
    page.goto(service.url)
    drop(page, homes())
    train(page, kind="linear", Epochs=2_000_000_000)
    expect(page.get_by_role("alert")).to_contain_text("at most")
    page.route("**/jobs", lambda route: route.abort())  # that job would keep the trainer for hours
    with page.expect_request("**/jobs") as sent:
        page.get_by_role("button", name="Train again with epochs").click()
    assert sent.value.post_data_json["epochs"] == Settings().max_epochs


def test_a_model_that_learned_nothing_links_to_its_table(page, service):
    job = service.train(homes() | {"price": homes(seed=1)["price"]}, kind="linear")
    visit(page, service, job)
    follow(page, "Check the table")
    expect(page.get_by_text("300 rows · 4 columns")).to_be_visible()


def test_a_price_long_after_the_last_sale_links_to_the_upload(page, service):
    visit(page, service, service.train(dated_homes(), kind="linear"), "/price")
    enter(page, sqft=2_000, sold="2026-06-01")
    follow(page, "Upload newer sales")
    expect(page.get_by_text("Drop a file here")).to_be_visible()


def test_files_that_disagree_on_a_type_are_read_alike(page, service):
    page.goto(service.url)
    drop_several(page, {"a.csv": homes(60), "b.csv": homes(60, seed=1) | {"rooms": ["few", "many"] * 30}})
    train(page, kind="linear")
    press(page, "Read with rooms as category")
    expect(page.get_by_text("Your corrections: rooms as category")).to_have_count(2)
    press(page, "Train")
    expect(page.get_by_text("went live")).to_be_visible()
