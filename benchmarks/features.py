"""Each kind of job and of request, on tables of several shapes. `python -m benchmarks.features [SHAPE…]`"""

import sys

import polars as pl
from benchmarks.harness import mixed_table, seconds, service
from tests.harness import ok, path_of

SHAPES = {
    "small": (200, 5, [4]),
    "100,000 rows": (100_000, 20, [30, 5]),
    "1,000,000 rows": (1_000_000, 20, [30, 5]),
    "300 columns": (50_000, 300, [5]),
    "50,000 levels": (200_000, 10, [50_000]),
    "long text": (50_000, 10, [20_000]),
}
JOBS = {
    "A line, solved": {"kind": "linear"},
    "A line, 200 epochs": {"kind": "linear", "epochs": 200},
    "Mini-batches, 3 epochs": {"kind": "linear", "epochs": 3, "batch_size": 256},
    "Logistic, solved": {"target": "costly", "exclude": ["price"]},
    "Logistic, 20 epochs": {"target": "costly", "exclude": ["price"], "epochs": 20},
    "Network, 3 epochs": {"kind": "mlp", "epochs": 3},
}


def table_of(shape, folder, seed):
    table = pl.read_csv(mixed_table(file := folder / "table.csv", *SHAPES[shape], seed=seed))
    if shape == "long text":
        table = table.with_columns(c0=pl.col("c0") + " of a house with a garden, near the station and the school" * 16)
    table.with_columns(costly=pl.col("price") > pl.col("price").median()).write_csv(file)
    return file, table.drop("price").sample(1_000, with_replacement=True, seed=0)


def timings(running, folder, shape):
    unseen = running.upload(table_of(shape, folder, seed=1)[0])
    file, rows = table_of(shape, folder, seed=0)
    dataset = running.upload(file)
    for name, options in JOBS.items():
        yield name, lambda options=options: running.train(dataset, **{"exclude": ["costly"]} | options)
    line = running.train(dataset, kind="linear", exclude=["costly"])
    yield (
        "A rival line, compared",
        lambda: running.train(unseen, kind="linear", exclude=["costly"], model=line["model"]),
    )
    line = running.train(dataset, kind="linear", exclude=["costly"])
    yield "`evaluate`", lambda: ok(running.http.post(f"{path_of(line)}/evaluate", json={"dataset": unseen["id"]}))
    for name, route, body in [
        ("`/predict`, 1 row", "/predict", {"instances": rows.head(1).to_dicts()}),
        ("`/predict`, 1,000 rows", "/predict", {"instances": rows.to_dicts()}),
        ("`explain`, 1 row", "/predict", {"instances": rows.head(1).to_dicts(), "explain": True}),
        ("`explain`, 1,000 rows", "/predict", {"instances": rows.to_dicts(), "explain": True}),
        ("`:predict`, 1,000 rows", f"/v1/models/{line['model']}:predict", {"inputs": rows.to_dict(as_series=False)}),
    ]:
        request = running.http.build_request(
            "POST", route, json=body | {"model": line["model"]} if route == "/predict" else body
        )
        yield name, lambda request=request: running.http.send(request).raise_for_status()


if __name__ == "__main__":
    for shape in sys.argv[1:] or SHAPES:
        print(shape)
        with service() as (running, folder):
            for name, work in timings(running, folder, shape):
                first = seconds(work, repeats=1)[0]
                best = min(first, seconds(work, repeats=3 if first < 0.5 else 1)[0]) if first < 5 else first
                print(f"  {name:26}{best * 1000:10,.1f} ms", flush=True)
