import contextlib
import csv
import json
import os
import pty
import shlex
import signal
import subprocess
import sys
import uuid

import pytest
from pytest import approx
from tests.harness import API_KEY, PRICEFIT, free_port, to_csv, until
from tests.sales import ENDLESS, HOME, HOME_PRICE, homes
from typer.testing import CliRunner

from pricefit.cli.main import app

FIELDS = [f"{name}={value}" for name, value in HOME.items()]


@pytest.fixture
def run(service):
    """Runs a command in this process, which saves the start of a new one."""

    def run(*arguments, code=0, **settings):
        inherited = {name: None for name in os.environ if name.startswith("PRICEFIT_")}
        environment = inherited | {"PRICEFIT_URL": service.url, "COLUMNS": "200"} | settings
        result = CliRunner().invoke(app, [*map(str, arguments)], env=environment, catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture
def name():
    return uuid.uuid4().hex[:12]


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "homes.csv").write_text(to_csv(homes()))
    return path


def on_a_terminal(service, *arguments):
    ours, theirs = pty.openpty()
    environment = service.environment | {"PRICEFIT_URL": service.url, "TERM": "xterm", "COLUMNS": "200"}
    shown = b""
    with subprocess.Popen([PRICEFIT, *arguments], env=environment, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


def test_training_ends_with_a_summary_and_a_command_that_works(run, service, table, name):
    summary = run("train", table, "--target", "price", "-m", name, "--kind", "linear").stdout
    assert f"Version 1 of {name} is live" in summary
    typical = service.get(f"/models/{name}/versions/1")["example"]
    expected = 30_000 + 120 * typical["sqft"] + 8_000 * typical["rooms"]  # in Aston, the commonest town
    assert run(*shlex.split(summary.splitlines()[-1])[1:]).stdout.splitlines()[0] == f"{expected:,.0f}"


def test_that_command_also_works_for_a_table_with_decimal_commas(run, tmp_path, name):
    (path := tmp_path / "commas.csv").write_text("x;price\n0,5;500\n1,125;1125\n2,25;2250\n")
    summary = run("train", path, "-t", "price", "-m", name, "--kind", "linear").stdout
    assert run(*shlex.split(summary.splitlines()[-1])[1:]).stdout.splitlines()[0] == "1,125"


def test_an_option_cannot_be_given_twice(run, table):
    assert "already given" in run("train", table, "-t", "price", "--set", "target=sqft", code=2).stderr


def test_options_reach_the_job_and_json_is_all_of_stdout(run, table, name):
    options = "--kind linear --learning-rate 0.2 --epochs 30 --exclude town --type rooms:category --set seed=7"
    result = json.loads(run("train", table, "-t", "price", "-m", name, *options.split(), "--json").stdout)
    job = result["job"]
    assert (job["epoch"], job["options"]["learning_rate"], job["options"]["seed"]) == (30, 0.2, 7)
    assert result["version"]["features"] == [{"name": "sqft", "type": "number"}, {"name": "rooms", "type": "category"}]
    assert job["id"] in run("jobs").stdout
    assert json.loads(run("jobs", job["id"], "--json").stdout) == job


def test_a_failed_job_exits_with_1_and_says_why(run, table):
    result = run("train", table, "-t", "price", "--kind", "linear", "--learning-rate", 50, "--epochs", 99, code=1)
    assert "diverged" in result.stderr


def test_a_refused_job_leaves_no_table_behind(run, service, table):
    before = service.get("/datasets")
    result = run("train", table, "-t", "prize", "--json", code=1)
    assert 'Did you mean "price"' in json.loads(result.stdout)["error"]
    assert service.get("/datasets") == before


@pytest.mark.lifecycle
def test_ctrl_c_cancels_the_job(service, table, name):
    options = [f"--set={option}={json.dumps(value)}" for option, value in ENDLESS.items()]
    command = [PRICEFIT, "train", table, "-t", "price", "-m", name, "--url", service.url, *options]
    with subprocess.Popen(command, env=service.environment) as process:
        [job] = until(lambda: [j for j in service.get("/jobs")["jobs"] if j["model"] == name and j["epoch"]])
        process.send_signal(signal.SIGINT)
    assert (process.returncode, service.job(job)["status"]) == (130, "cancelled")


def test_a_job_is_cancelled_by_its_id(run, service, dataset):
    job = service.submit(dataset, **ENDLESS)
    run("cancel", job["id"])
    assert "cancelled" in run("jobs", job["id"], code=1).stderr


def test_fields_are_priced_with_reasons_and_warnings(run, model):
    assert json.loads(run("predict", "-m", model["model"], *FIELDS, "--json").stdout)["value"] == approx(HOME_PRICE)
    assert "+25,000" in run("predict", "-m", model["model"], *FIELDS, "--explain").stdout
    stranger = ["predict", "-m", model["model"], *FIELDS[:2], "town=Dale"]
    assert 'never "Dale"' in run(*stranger).stderr
    assert run(*stranger, "--strict", code=1).stdout == ""


def test_a_file_is_priced_to_stdout_or_to_a_file(run, model, table, tmp_path):
    printed = run("predict", "-m", model["model"], "--file", table).stdout
    assert [float(row["predicted"]) for row in csv.DictReader(printed.splitlines())] == approx(homes()["price"])
    run("predict", "-m", model["model"], "--file", table, "--output", tmp_path / "priced.csv")
    assert (tmp_path / "priced.csv").read_text() == printed


def test_promote_rolls_back(run, service, dataset, name):
    for _ in range(2):
        service.train(dataset, kind="linear", model=name)
    assert "live 2" in run("models", name).stdout
    run("promote", name, 1)
    assert {"name": name, "live": 1} in json.loads(run("models", "--json").stdout)
    assert name in run("models").stdout
    assert "9" in run("promote", name, 9, code=1).stderr


def test_a_dataset_is_listed_and_deleted(run, service):
    dataset = service.upload(homes())
    assert json.loads(run("datasets", "--limit", 1, "--json").stdout) == [dataset]
    assert dataset["id"] in run("datasets").stdout
    assert run("delete", "dataset", dataset["id"]).stdout == f"Deleted dataset {dataset['id']}.\n"
    assert "no dataset" in run("delete", "dataset", dataset["id"], code=1).stderr


def test_a_job_a_version_and_a_model_are_deleted(run, service, dataset, name):
    first, _ = (service.train(dataset, kind="linear", model=name, promote=True) for _ in range(2))
    assert json.loads(run("delete", "job", first["id"], "--json").stdout) == {"deleted": f"job {first['id']}"}
    assert service.http.get(f"/jobs/{first['id']}").status_code == 404
    assert "is live" in run("delete", "version", name, 2, code=1).stderr
    run("delete", "version", name, 1)
    assert [each["version"] for each in service.get(f"/models/{name}")["versions"]] == [2]
    run("delete", "model", name)
    assert service.http.get(f"/models/{name}").status_code == 404


@pytest.mark.parametrize(
    "line", ["predict", "predict sqft", "predict a=1 a=2", "predict a=1 -o out.csv", "train absent.csv -t price"]
)
def test_a_wrong_command_line_exits_with_2(run, line):
    assert "Invalid value" in run(*line.split(), code=2).stderr


def test_with_no_service_it_says_how_to_start_one(run):
    assert "pricefit serve" in run("models", "--url", f"http://127.0.0.1:{free_port()}", code=3).stderr


def test_the_key_comes_from_the_environment(run, guarded):
    assert "PRICEFIT_API_KEY" in run("models", "--url", guarded.url, code=1).stderr
    assert "default" in run("models", "--url", guarded.url, PRICEFIT_API_KEY=API_KEY).stdout


@pytest.mark.lifecycle
def test_a_terminal_gets_progress_bars_and_obeys_no_users_text(service, tmp_path, name):
    column, level = "[blink]area:smile:", "Elm\x1b]0;title\x07"
    (path := tmp_path / "a\x1b[9m.csv").write_text(to_csv({column: ["Oak", "Ash"] * 9, "price": [1, 2] * 9}))
    shown = on_a_terminal(service, "train", path, "-t", "price", "-m", name, "--kind", "linear", "--epochs", "9")
    assert all(text in shown for text in ("Uploading", "epoch 9", f"{column} 100%"))
    shown += on_a_terminal(service, "predict", "-m", name, f"{column}={level}")
    path.write_text(to_csv({column: ["Oak"] * 99 + [level], "x": range(100)}))
    shown += on_a_terminal(service, "predict", "-m", name, "--file", path)
    assert shown.count(r"Elm\x1b]0;title\x07") >= 2
    assert not any(code in shown for code in ("\x1b]0", "\x1b[9m", "\x07"))


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", PRICEFIT, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pydantic", "httpx", "numpy", "fastapi", "tensorflow"}


def test_a_table_is_read_again_and_trained_on_by_its_id(run, service, name):
    first = service.upload(homes())["id"]
    second = run("reread", first, "--type", "rooms:category").stdout.strip()
    result = json.loads(
        run("train", "--dataset", second, "-t", "price", "-m", name, "--kind", "linear", "--json").stdout
    )
    assert (result["dataset"]["options"]["types"], result["job"]["status"]) == (["rooms:category"], "succeeded")
    run("train", "--dataset", second, "-t", "prise", code=1)
    assert service.get(f"/datasets/{second}")["rows"] == 300
    run("train", "-t", "price", code=2)


def test_evaluate_exits_with_4_once_the_prices_have_moved_and_keeps_no_table(run, service, tmp_path):
    job, table = service.train(homes(noise=5_000), kind="linear"), homes(100, noise=5_000, seed=1)
    before = service.get("/datasets")
    for rise, code, verdict in ((1, 0, "holds"), (1.3, 4, "stale")):
        (tmp_path / "new.csv").write_text(to_csv(table | {"price": table["price"] * rise}))
        printed = run("evaluate", tmp_path / "new.csv", "-m", job["model"], "--by", "town", code=code).stdout
        assert (printed.split(":")[0], "Cliff" in printed) == (verdict, True)
    assert service.get("/datasets") == before
    assert "every row" in run("set-aside", job["id"]).stdout


def test_evaluate_says_what_it_could_not_read_and_ignores_no_option(run, model, dataset, tmp_path):
    table = homes(50, seed=1)
    (tmp_path / "new.csv").write_text(to_csv(table | {"sqft": ["POA", *table["sqft"][1:]]}))
    run("evaluate", "--dataset", dataset["id"], "-m", model["model"], "--type", "rooms:category", code=2)
    assert 'row 2 "POA"' in run("evaluate", tmp_path / "new.csv", "-m", model["model"]).stderr


def test_advice_is_a_flag_or_a_command_that_works(run, service, name, tmp_path):
    (file := tmp_path / "sales.csv").write_text(to_csv({"Order no": range(1, 301)} | homes()))
    train = ["train", file, "-t", "price", "-m", name, "--kind", "linear"]
    note, error = run(*train, "--learning-rate", 50, code=1).stderr.splitlines()[-2:]
    assert note.endswith("If that is wrong, read the file with --type 'Order no:number'")
    rate = shlex.split(error.partition("Train again with ")[2])
    assert rate[0] == "--learning-rate"
    run(*train, *rate)
    held_back = run(*train, "--type", "Order no:number").stderr
    run(*shlex.split(held_back.partition("To use it anyway, run: pricefit")[2]))
    assert service.get(f"/models/{name}")["live"] == 2
    priced = run("predict", "-m", name, "--file", file, "--type", "Order no:number")
    assert len(priced.stdout.splitlines()) == 301
    assert "run: pricefit models" in run("models", "nobody", code=1).stderr
