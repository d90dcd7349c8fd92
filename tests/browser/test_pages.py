"""What holds on every page: keys, keyboards, phones, faults, and users' text."""

import json
import subprocess

import pytest
from playwright.sync_api import expect
from pytest import approx
from tests.browser.steps import card, drop, enter, follow, press, train
from tests.harness import API_KEY, PREDICT_KEY, to_csv
from tests.sales import homes


def test_the_console_asks_for_the_key_until_it_is_right(page, guarded):
    page.goto(f"{guarded.url}/#/models/default/price")
    for key in ("wrong", PREDICT_KEY, API_KEY):
        expect(page.get_by_role("dialog")).to_be_visible()
        expect(page.get_by_text("That is not the service's key")).to_be_visible(visible=key != "wrong")
        page.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")
    enter(page, sqft=1400)
    expect(page.locator("output")).to_be_visible()
    page.reload()
    expect(page.get_by_label("curl request")).to_contain_text("$PRICEFIT_KEY")
    assert API_KEY not in page.content()
    press(page, "Forget key")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_users_text_stays_text_in_the_page_and_in_both_snippets(page, service):
    column, level = "<img src=x onerror=alert(1)>", 'it\'s "$(echo a)" `b` ${c} \\ </script> é'
    levels = [level] * 20 + ["plain"] * 10
    page.goto(service.url)
    drop(page, {column: levels, "__proto__": [1, 2] * 15, "price": [7] * 20 + [3] * 10}, "<b>bold.csv")
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>bold.csv")
    expect(card(page, "First rows")).to_contain_text(level)
    page.get_by_label("Kind of model").select_option("linear")
    train(page)
    follow(page, "See how good it is")
    expect(card(page, "What matters most")).to_contain_text(column)
    follow(page, "Price")
    page.get_by_role("combobox").select_option(level)
    page.get_by_role("spinbutton").fill("1")
    expect(page.locator("output")).to_have_text("7.000")
    expect(card(page, "Comparable sales")).to_contain_text(level)
    expect(page.locator("main img")).to_have_count(0)

    press(page, "Copy curl")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    by_curl = json.loads(subprocess.check_output(["sh", "-c", f"{command} --silent --noproxy '*'"]))["predictions"]
    script = page.get_by_label("fetch() request").text_content()
    assert "</script>" not in script
    by_fetch = page.evaluate(f"async () => {{ {script} return predictions; }}")
    for [prediction] in (by_curl, by_fetch):
        assert (prediction["value"], prediction["warnings"]) == (approx(7), [])


def test_the_policy_allows_only_the_consoles_own_files(service):
    policy = service.http.get("/").headers["content-security-policy"]
    sources = {source for directive in policy.split(";") for source in directive.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "'script'"}


def test_the_api_reference_works_offline(page, service):
    page.goto(service.url)
    follow(page, "API reference")
    expect(page.get_by_text("/predict/file")).to_be_visible()


def test_a_keyboard_alone_gets_from_a_file_to_a_price(page, service, tmp_path):
    def tab_to(target):
        expect(target).to_be_attached()
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}")

    (path := tmp_path / "homes.csv").write_text(to_csv(homes()))
    page.goto(service.url)
    with page.expect_file_chooser() as chooser:
        tab_to(page.locator("input[type=file]").first)
        page.keyboard.press("Space")
    chooser.value.set_files(path)
    tab_to(page.get_by_label("Model name"))
    page.keyboard.type("keyboard\n")
    tab_to(page.get_by_role("link", name="Get a price"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="keyboard", exact=True)).to_be_focused()
    tab_to(page.get_by_role("spinbutton").first)
    page.keyboard.type("1400")
    expect(page.locator("output")).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_phone(page, service, dataset, model, scheme):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme=scheme)
    models = [f"models/{model['model']}{tab}" for tab in ("", "/price", "/versions")]
    for path in ["", f"tables/{dataset['id']}", f"jobs/{model['id']}", *models]:
        page.goto("about:blank")
        page.goto(f"{service.url}/#/{path}")
        if path.endswith("price"):
            enter(page, sqft=1400)
            expect(page.get_by_text("Adjusted price")).to_be_visible()
        expect(page.locator(".card").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path
    red = page.evaluate("getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")


def test_faults_are_named_and_can_be_retried(page, service):
    page.goto(f"{service.url}/#/models/nobody")
    expect(page.get_by_role("alert")).to_contain_text('no model "nobody"')
    expect(page.get_by_role("alert")).not_to_contain_text("GET")
    page.context.set_offline(True)
    follow(page, "Go to the start")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    press(page, "Try again")
    drop(page, "")
    expect(page.get_by_role("alert")).to_contain_text("empty")
