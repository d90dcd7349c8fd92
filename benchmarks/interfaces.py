"""Lists, the command line and the console, on a store of 10,000 jobs. The console needs Chromium."""

import shutil
import subprocess

from benchmarks.harness import mixed_table, seconds, service
from playwright.sync_api import sync_playwright
from sqlalchemy import insert, select
from tests.browser.conftest import QUIET
from tests.harness import PRICEFIT

from pricefit.store.schema import jobs
from pricefit.store.store import Store


def show(name, work):
    print(f"  {name:52}{seconds(work)[0] * 1000:8,.0f} ms", flush=True)


def copy_job(running, job, count):
    with Store(running.store).database.writing() as connection:
        row = connection.execute(select(jobs).where(jobs.c.id == job["id"])).one()._asdict()
        connection.execute(insert(jobs), [row | {"position": None, "id": f"{n:016x}"} for n in range(count)])


def lists(running, long_job):
    for path in ("/jobs", "/jobs?offset=9900", "/jobs?limit=10000", "/metrics"):
        show(f"GET {path}", lambda path=path: running.http.get(path).raise_for_status())
    for query in ("", "?format=csv"):
        path = f"/jobs/{long_job['id']}/history{query}"
        show(f"A history of 100,000 points{query}", lambda path=path: running.http.get(path).raise_for_status())


def commands(running, file, job):
    row = [f"{name}={cell}" for name, cell in running.version(job)["example"].items()]
    for name, arguments in {
        "--help": ["--help"],
        "predict, one row": ["predict", "-m", job["model"], *row],
        "predict --file, 2,000 rows": ["predict", "-m", job["model"], "--file", file],
        "train --kind linear, 2,000 rows": ["train", file, "--target", "price", "--kind", "linear"],
        "models": ["models"],
        "jobs": ["jobs"],
        "jobs --limit 10000": ["jobs", "--limit", "10000"],
        "jobs --limit 10000 --json": ["jobs", "--limit", "10000", "--json"],
    }.items():
        options = {"env": running.environment | {"PRICEFIT_URL": running.url}, "capture_output": True, "check": True}
        show(f"pricefit {name}", lambda a=arguments, o=options: subprocess.run([PRICEFIT, *a], **o))


def console(running, pages):
    def visit(address, selector):
        page.goto("about:blank")
        page.goto(f"{running.url}/#{address}")
        page.wait_for_selector(selector, state="attached")

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        for name, place in pages.items():
            show(f"The console: {name}", lambda place=place: visit(*place))


if __name__ == "__main__":
    with service() as (running, folder):
        file = mixed_table(folder / "small.csv", 2_000, 5, [10])
        job = running.train(file, kind="linear")
        long_job = running.train(file, kind="linear", epochs=100_000, report_every=1)
        dataset = running.upload(mixed_table(folder / "wide.csv", 20_000, 300, [5_000]))
        wide = running.train(dataset, kind="linear")["model"]
        copy_job(running, job, 10_000)
        lists(running, long_job)
        commands(running, file, job)
        pages = {
            "the start": ("/", ".entries"),
            "a table of 300 columns": (f"/tables/{dataset['id']}", "table"),
            "its model": (f"/models/{wide}", "svg circle"),
            "its price form": (f"/models/{wide}/price", "form input"),
            "a job of 100,000 points": (f"/jobs/{long_job['id']}", "svg .second"),
        }
        console(running, pages)
