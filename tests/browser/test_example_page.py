"""examples/home-worth, on one HTTPS origin, with the service behind a proxy on another."""

import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect
from tests.browser.steps import enter, press
from tests.harness import API_KEY, Service
from tests.sales import HOME, HOME_PRICE, homes

EXAMPLE = Path(__file__).parents[2] / "examples" / "home-worth"


class Proxy(BaseHTTPRequestHandler):
    """Passes each request on to the service, and its reply back unchanged."""

    def __init__(self, *arguments, service):
        self.service = service
        super().__init__(*arguments)

    def forward(self):
        request = {
            "headers": self.headers.items(),
            "content": self.rfile.read(int(self.headers["Content-Length"] or 0)),
        }
        reply = httpx.request(self.command, self.service + self.path, **request, trust_env=False, verify=False)
        self.send_response_only(reply.status_code)
        for name, value in reply.headers.multi_items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST = do_OPTIONS = forward


@contextmanager
def https(handler, certificate):
    """Yields the origin that it serves."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """The page on an origin that the service allows, and on one that it does not."""
    folder = tmp_path_factory.mktemp("example")
    pem, site = folder / "loopback.pem", shutil.copytree(EXAMPLE, folder / "site")
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*request, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    files, keys = partial(SimpleHTTPRequestHandler, directory=site), {"predict_key": "public-example-key"}
    with (
        https(files, pem) as allowed,
        https(files, pem) as other,
        Service(folder / "store", api_key=API_KEY, cors_origins=allowed, **keys) as service,
        https(partial(Proxy, service=service.url), pem) as proxy,
    ):
        table = homes()
        table["town"][table["town"] == "Aston"] = "Weald"  # the commonest level, which the schema lists first
        service.train(table, kind="linear", model="example")
        config = site / "config.js"
        config.write_text(config.read_text().replace("http://127.0.0.1:8000", proxy))
        yield allowed, other


def test_it_prices_what_was_entered_and_drops_an_outdated_price(page, sites):
    page.goto(sites[0])
    expect(page.get_by_role("option")).to_have_text(["Not sure", "Brook", "Cliff", "Weald"])
    enter(page, sqft=1400)
    with page.expect_request("https://*/predict") as sent:
        press(page, "Estimate")
    assert sent.value.post_data_json["instances"] == [{"sqft": 1400}]
    expect(page.locator("#range")).to_contain_text("Nine in ten")
    enter(page, **HOME)
    expect(page.locator("#price")).to_be_empty()
    press(page, "Estimate")
    expect(page.locator("#price")).to_have_text(f"${HOME_PRICE:,}")
    enter(page, rooms=90)
    press(page, "Estimate")
    expect(page.locator("#doubts")).to_contain_text("for rooms is unusual")


def test_on_an_origin_that_is_not_allowed_visitors_see_no_set_up_text(page, sites):
    with page.expect_console_message(lambda line: "PRICEFIT_CORS_ORIGINS" in line.text):
        page.goto(sites[1])
    expect(page.locator("#doubts")).to_have_text("Estimates are not available just now. Please try again later.")
    expect(page.locator("form")).to_be_hidden()
