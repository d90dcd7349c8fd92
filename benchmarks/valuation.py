"""A few facts, the evidence for a price, and moving a version. `python -m benchmarks.valuation [ROWS…]`"""

import subprocess
import sys
from itertools import combinations
from statistics import median

import polars as pl
from benchmarks.harness import seconds, service
from tests.harness import PRICEFIT, path_of

import pricefit
from pricefit.cli.example import example_csv
from pricefit.client import Client

FACTS = {"sqft": 1650, "area": "Oakwood", "bedrooms": 3, "bathrooms": 2}


def timings(running, folder, count):
    (file := folder / "sales.csv").write_text(example_csv(count))
    dataset, rows = running.upload(file), pl.read_csv(file).drop("price")
    taken, job = seconds(lambda: running.train(dataset), repeats=1)
    yield "The `auto` job", taken
    path, row = path_of(job), {name: rows[name][0] for name in running.version(job)["example"]}

    def call(method, route, **request):
        return running.http.request(method, route, **request).raise_for_status()

    def timed(*arguments, repeats=3, **request):
        return seconds(lambda: call(*arguments, **request), repeats)[0]

    def first_time(names):
        return timed(
            "POST", "/predict", json={"model": job["model"], "instances": [{n: row[n] for n in names}]}, repeats=1
        )

    running.predict(job, [row])
    yield "A new set of three facts", median(map(first_time, [*combinations(row, 3)][::7][:9]))
    yield "A new set of all facts but one", median(map(first_time, [*combinations(row, len(row) - 1)][:5]))
    yield "Comparables, the first time", timed("POST", f"{path}/comparables", json={"instance": row}, repeats=1)
    yield "Comparables, of a complete row", timed("POST", f"{path}/comparables", json={"instance": row})
    yield "Comparables, of four facts", timed("POST", f"{path}/comparables", json={"instance": FACTS})
    yield "A report by a column", timed("GET", f"{path}/report", params={"by": "area"})
    yield "The index, the first time", timed("GET", f"{path}/index", repeats=1)
    yield "`reread`", timed("POST", f"/datasets/{dataset['id']}/reread", repeats=1)
    yield "The checkpoint", timed("GET", f"{path}/checkpoint")
    (archive := folder / "model.zip").write_bytes(call("GET", f"{path}/checkpoint").content)
    yield "An import", timed("POST", "/models/copy/versions", content=archive.read_bytes(), repeats=1)
    yield "The SavedModel", timed("GET", f"{path}/saved_model", repeats=1)
    taken, model = seconds(lambda: pricefit.load(archive))
    yield "`pricefit.load`", taken
    yield "Its `predict`, for 1,000 rows", seconds(lambda: model.predict(rows.head(1_000)))[0]
    yield from through_clients(running, job["model"], dataset["id"], archive)
    line = running.train(dataset, kind="linear")
    for name, table in {
        "no warning": rows,
        "a new level on every row": rows.with_columns(area=pl.lit("Newtown")),
        "a number out of range on every row": rows.with_columns(pl.col("sqft") * 20),
        "a column left out": rows.drop("bedrooms"),
    }.items():
        request = {"params": {"model": line["model"]}, "content": table.write_csv()}
        yield f"`/predict/file` by a line, with {name}", timed("POST", "/predict/file", repeats=2, **request)


def through_clients(running, model, dataset, archive):
    """The same features, once they are warm, through the Python client and the command line."""
    client, facts = Client(running.url), [f"{name}={value}" for name, value in FACTS.items()]
    options = {"env": running.environment | {"PRICEFIT_URL": running.url}, "capture_output": True, "check": True}
    for name, call, arguments in [
        ("Four facts", lambda: client.predict([FACTS], model), ["predict", "-m", model, *facts]),
        ("Comparables", lambda: client.comparables(FACTS, model), ["comparables", "-m", model, *facts]),
        ("A report", lambda: client.report(model, by="area"), ["report", "-m", model, "--by", "area"]),
        ("The index", lambda: client.index(model), ["index", "-m", model]),
        ("`reread`", lambda: client.reread(dataset), ["reread", dataset]),
        ("The checkpoint", lambda: client.download_checkpoint(archive, model), ["export", "-m", model, archive]),
        ("An import", lambda: client.import_version(archive, "copy"), ["import", "-m", "copy", archive]),
    ]:
        yield f"{name}, by the client", seconds(call)[0]
        yield f"{name}, by the command", seconds(lambda a=arguments: subprocess.run([PRICEFIT, *a], **options))[0]


if __name__ == "__main__":
    with service() as (running, folder):
        for count in map(int, sys.argv[1:] or [10_000, 100_000]):
            print(f"{count:,} rows")
            for name, taken in timings(running, folder, count):
                print(f"  {name:68}{taken * 1000:10,.0f} ms", flush=True)
