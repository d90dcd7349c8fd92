"""A short run in the system's Firefox. Playwright needs its own build, so this speaks Firefox's Marionette protocol."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess

import pytest
from tests.harness import free_port, to_csv, until
from tests.sales import HOME, HOME_PRICE, homes

QUIET = {
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.dns.forceResolve": "127.0.0.1",
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.trr.mode": 5,
}


class Firefox:
    """WebDriver's commands, each as JSON after its length and a colon. Elements are named by XPath, and waited for."""

    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self._read()  # the greeting
        self.send("NewSession")
        self.send("SetTimeouts", implicit=30_000)

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._read()
        assert error is None, error["message"]
        return result

    def find(self, path):
        [id] = self.send("FindElement", using="xpath", value=path)["value"].values()
        return id

    def click(self, path):
        self.send("ElementClick", id=self.find(path))

    def type(self, path, text):
        self.send("ElementSendKeys", id=self.find(path), text=str(text))

    def _read(self):
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        return json.loads(self.stream.read(int(length)))


def connect(port):
    with contextlib.suppress(ConnectionRefusedError):
        return socket.create_connection(("127.0.0.1", port), timeout=90)


@pytest.fixture
def firefox(tmp_path):
    """Its proxy is a loopback port that accepts nothing, so its own background requests go nowhere."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "This test needs `firefox-esr` or `firefox` on PATH."
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy, port = closed.getsockname()[1], free_port()
        ports = {"network.proxy.http_port": proxy, "network.proxy.ssl_port": proxy, "marionette.port": port}
        lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in (QUIET | ports).items())
        (tmp_path / "user.js").write_text("".join(lines))
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
        with subprocess.Popen(command, env=os.environ | {"HOME": str(tmp_path)}, start_new_session=True) as process:
            try:
                with until(lambda: connect(port)) as connection:
                    yield Firefox(connection)
            finally:
                os.killpg(process.pid, signal.SIGKILL)


def test_a_spreadsheet_becomes_a_price_in_firefox(firefox, service, tmp_path):
    (file := tmp_path / "firefox.csv").write_text(to_csv(homes()))
    firefox.send("Navigate", url=service.url)
    firefox.type("//input[@type='file']", file)
    firefox.click("//option[.='Straight line']")
    firefox.click("//button[.='Train']")
    firefox.click("//a[.='See how good it is']")
    firefox.find("//section[h2='Errors'][count(.//*[@class='dot'])=300]")
    firefox.click("//a[.='Price']")
    for name in ("sqft", "rooms"):
        firefox.type(f"//label[span='{name}']/input", HOME[name])
    firefox.click(f"//option[.='{HOME['town']}']")
    firefox.find("//small[.='From 3 of 3 facts.']")
    assert firefox.send("GetElementText", id=firefox.find("//output"))["value"] == f"{HOME_PRICE:,}"
    firefox.find(f"//tr[td='Adjusted price'][td='{HOME_PRICE:,}']")
