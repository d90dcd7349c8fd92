import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "The browser tests need `chromium` on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of the security policy, or a request that leaves loopback."""
    faults = []
    clipboard = ["clipboard-read", "clipboard-write"]
    with browser.new_context(locale="en-US", permissions=clipboard, ignore_https_errors=True) as context:
        page = context.new_page()
        page.set_default_timeout(30_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: faults.append(line.text) if "Security Policy" in line.text else None)
        page.on("request", lambda sent: faults.append(sent.url) if _is_remote(sent.url) else None)
        page.on("dialog", lambda question: question.accept())
        yield page
    assert not faults


def _is_remote(url):
    return not url.startswith(("http://127.0.0.1:", "https://127.0.0.1:", "blob:", "data:"))
