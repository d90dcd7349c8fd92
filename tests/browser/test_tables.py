"""The start page, a table's page and the training form."""

import re
import uuid

import numpy as np
import pytest
from playwright.sync_api import expect
from tests.browser.steps import card, drop, drop_several, follow, press, train
from tests.harness import until
from tests.sales import homes, numbers

HEIGHTS = np.arange(30) * 1.5


def open_table(page, service, table):
    dataset = service.upload(table)
    page.goto(f"{service.url}/#/tables/{dataset['id']}")
    return dataset


def shown_types(page, service):
    columns = service.get(f"/datasets/{page.url.rpartition('/')[2]}")["columns"]
    return {column["name"]: column["type"] for column in columns}


def test_corrections_work_after_a_reload_add_up_and_keep_the_earlier_table(page, service):
    first = open_table(page, service, "sold,rooms,price\n01/02/2024,1,5\n03/04/2024,2,7\n05/06/2024,1,9\n")
    page.get_by_label("Type of rooms").select_option("category")
    press(page, "Apply")
    expect(page.get_by_text("Your corrections: rooms as category")).to_be_visible()
    page.reload()
    for day_first, date in [("true", "2024-02-01"), ("false", "2024-01-02")]:
        page.get_by_text("Read it differently").click()
        page.get_by_role("combobox", name="Dates").select_option(day_first)
        press(page, "Read again")
        expect(card(page, "First rows")).to_contain_text(date)
        expect(page.locator("details")).not_to_have_attribute("open", "")
    assert shown_types(page, service)["rooms"] == "category"
    assert service.get(f"/datasets/{first['id']}") == first


def test_arrow_keys_send_nothing_and_a_change_during_a_correction_is_kept(page, service):
    open_table(page, service, homes())
    held = []
    page.route("**/reread?*", lambda route: held.append(route), times=1)
    for key in ("ArrowDown", "ArrowDown", "ArrowUp"):
        page.get_by_label("Type of rooms").press(key)
    press(page, "Apply")
    page.get_by_label("Type of town").select_option("id")
    until(lambda: page.title() and held)
    assert held[0].request.url.endswith("reread?types=rooms%3Acategory")
    held[0].continue_()
    expect(page.get_by_text("Your corrections: rooms as category")).to_be_visible()
    expect(page.get_by_label("Type of town")).to_have_value("id")
    name = train(page, kind="linear")
    expect(page.get_by_text("went live")).to_be_visible()
    features = service.get(f"/models/{name}/versions/1")["features"]
    assert features == [{"name": "sqft", "type": "number"}, {"name": "rooms", "type": "category"}]


def test_a_refused_correction_is_explained_and_can_be_undone(page, service):
    open_table(page, service, homes())
    page.get_by_label("Type of town").select_option("number")
    press(page, "Apply")
    expect(page.get_by_role("alert")).to_contain_text('"town" holds no numbers')
    press(page, "Undo")
    expect(page.get_by_label("Type of town")).to_have_value("category")


def test_several_files_are_trained_together_and_then_deleted_with_their_run(page, service):
    page.goto(service.url)
    drop_several(page, {"2023.csv": homes(100), "2024.csv": homes(50, seed=1)})
    expect(page.get_by_text("150 rows · 4 columns")).to_be_visible()
    name = train(page, kind="linear")
    expect(page.get_by_text("went live")).to_be_visible()
    version, job_page = service.get(f"/models/{name}/versions/1"), page.url
    assert version["rows"] == 150
    follow(page, "2023.csv and 2024.csv")
    press(page, "Delete tables")
    expect(page.get_by_text("From past sales to a price")).to_be_visible()
    page.goto(job_page)
    press(page, "Delete run")
    expect(page.get_by_text("From past sales to a price")).to_be_visible()
    gone = [f"/jobs/{version['job']}", *(f"/datasets/{id}" for id in version["options"]["dataset"])]
    assert [service.http.get(path).status_code for path in gone] == [404] * 3


def test_columns_and_settings_are_remembered_and_the_target_stays(page, service):
    open_table(page, service, homes())
    page.get_by_label("Column to predict").select_option("rooms")
    press(page, "Use none")
    expect(page.get_by_text("Learns from 0 columns")).to_be_visible()
    page.get_by_label("Use town").check()
    page.get_by_label("Epochs").fill("7")
    page.get_by_label("Type of rooms").select_option("id")
    press(page, "Apply")
    expect(page.get_by_text("Your corrections")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Column to predict")).to_have_value("rooms")
    expect(page.get_by_label("Epochs")).to_have_value("7")
    expect(page.get_by_role("checkbox", checked=True)).to_have_accessible_name("Use town")
    press(page, "Use all")
    expect(page.get_by_text("Learns from 3 columns")).to_be_visible()


def test_a_model_is_named_after_its_table_unless_an_unrelated_one_has_that_name(page, service):
    name = uuid.uuid4().hex[:8]
    service.train(homes(), kind="linear", model=f"{name}-cafe")
    for table, expected in [(homes(seed=2), f"{name}-cafe"), (numbers()[0], f"{name}-cafe-2")]:
        page.goto(service.url)
        drop(page, table, f"{name} café.csv")
        expect(page.get_by_label("Model name")).to_have_value(expected)


@pytest.mark.parametrize(
    ("table", "column", "kind"),
    [
        ({"height": HEIGHTS, "sort": ["oak", "elm", "ash"] * 10}, "sort", "auto"),
        ({"class": [0, 1, 2] * 10, "height": HEIGHTS}, "class", "logistic"),
        ({"felled": [0, 1] * 15, "height": HEIGHTS, "grade": [1, 2, 3] * 10}, "felled", "logistic"),
        ({"felled": [0, 1] * 15, "height": HEIGHTS}, "height", "auto"),
    ],
)
def test_a_table_of_classes_defaults_to_its_class_column(page, service, table, column, kind):
    open_table(page, service, table)
    expect(page.get_by_label("Column to predict")).to_have_value(column)
    expect(page.get_by_label("Kind of model")).to_have_value(kind)


def test_the_training_page_ends_with_the_typical_error(page, service):
    """Every price is 1,000 from its town's mean of 10,000 or so."""
    table = {"town": ["Aston", "Brook"] * 400, "price": np.repeat([9_000, 11_000], 400) + np.arange(800) / 1000}
    job = service.train(table, kind="linear")
    page.goto(f"{service.url}/#/jobs/{job['id']}")
    expect(page.locator(".heading")).to_contain_text("Predicts price from sales.csv")
    expect(page.locator(".notice.success")).to_contain_text(
        re.compile(r"within (9|10|11)(\.\d)?% of the real price, or about (1,000|9\d0)")
    )


def test_the_start_page_tells_runs_apart_and_refreshes(page, service, dataset):
    page.goto(service.url)
    expect(card(page, "Tables")).to_be_visible()
    job = service.train(dataset, kind="linear", exclude=["town"], epochs=30)
    newest = card(page, "Training").get_by_role("listitem").first
    expect(newest).to_contain_text(f"{job['model']}, version 1")
    for detail in ("price from sales.csv", "town left out", "epochs 30", "succeeded"):
        expect(newest).to_contain_text(detail)
