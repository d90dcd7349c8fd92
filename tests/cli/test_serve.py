import csv
import re
import socket
import stat

import pytest
from tests.harness import Service, pricefit, until

from pricefit.settings import Settings


@pytest.mark.lifecycle
def test_the_demo_prints_a_price_and_keeps_serving(tmp_path):
    log = tmp_path / "log"
    with log.open("w") as output, Service(tmp_path / "store", "demo", output) as service:
        until(lambda: "Still serving" in log.read_text())
        printed = re.search(r"priced at ([\d,]+)", log.read_text())[1]
        home = service.get("/models/example/versions/live")["example"]
        assert f"{service.price({'model': 'example'}, home):,.0f}" == printed
        assert service.url in log.read_text()
        assert "made-up" in log.read_text()
        assert '"level"' not in log.read_text()


@pytest.mark.lifecycle
def test_beyond_loopback_the_service_makes_a_key_and_keeps_it(tmp_path):
    log, keys = tmp_path / "log", []
    for _ in range(2):
        with log.open("w") as output, Service(tmp_path / "store", output=output, host="0.0.0.0") as service:
            keys.append((service.store / "api_key").read_text().strip())
            assert service.http.get("/jobs").status_code == 401
            assert service.client(keys[0]).get("/jobs").status_code == 200
            assert "None yet" in pricefit("models", "--url", service.url, api_key=keys[0]).stdout
    assert stat.S_IMODE((service.store / "api_key").stat().st_mode) == 0o600
    assert str(service.store / "api_key") in log.read_text()
    assert keys[0] not in log.read_text()


@pytest.mark.lifecycle
def test_a_port_in_use_is_one_plain_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = pricefit("serve", "--port", taken.getsockname()[1], "--store", tmp_path)
    assert result.returncode == 1
    assert re.fullmatch(r"pricefit: Cannot listen on port .*\n", result.stderr)


@pytest.mark.parametrize("option", ["--port", "--workers"])
@pytest.mark.lifecycle
def test_a_bad_setting_is_named(tmp_path, option):
    result = pricefit("serve", option, 0, "--store", tmp_path)
    assert (result.returncode, option[2:] in result.stderr) == (1, True)


def test_the_port_that_kubernetes_sets_is_ignored(monkeypatch):
    monkeypatch.setenv("PRICEFIT_PORT", "tcp://10.96.0.7:80")
    assert Settings().port == 8000


def test_the_example_table_has_the_rows_asked_for():
    rows = list(csv.DictReader(pricefit("example", "--rows", 50).stdout.splitlines()))
    assert len(rows) == 50
    assert all(50_000 < int(row["price"]) < 2_000_000 for row in rows)


@pytest.mark.parametrize(
    ("command", "settings", "words"),
    [
        ("serve", {"scheduler": "tcp://127.0.0.1:8786"}, "tls://"),
        ("serve", {"scheduler": "tls://127.0.0.1:8786"}, "also needs PRICEFIT_DATABASE_URL, PRICEFIT_SCHEDULER_CA"),
        ("serve", {"database_url": "mysql://me:secret@127.0.0.1/sales"}, "postgresql://"),
        ("serve", {"database_url": "postgresql://me:a@secret@127.0.0.1/sales"}, "%40"),
        ("trainer", {}, "Set PRICEFIT_SCHEDULER"),
        ("move", {}, "Set PRICEFIT_DATABASE_URL"),
    ],
)
@pytest.mark.lifecycle
def test_a_cluster_that_is_unsafe_or_half_set_up_is_refused(tmp_path, command, settings, words):
    result = pricefit(command, "--store", tmp_path, **settings)
    assert (result.returncode, words in result.stderr, "secret" in result.stderr) == (1, True, False)
