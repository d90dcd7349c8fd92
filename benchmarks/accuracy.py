"""`auto`'s error and fitting time beside CatBoost's and LightGBM's, on any tables.

    python -m benchmarks.accuracy FOLDER_OR_FILE[:TARGET] ...

The target is the column named, or else the first with "price" or "value" in its name. Every fifth row is the
test. The peers get the columns as pricefit read them, and log prices.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from benchmarks.harness import PEERS, peer_python, seconds, service
from tests.harness import to_csv


def tables(arguments):
    for argument in arguments:
        path, _, target = argument.partition(":")
        yield from ((file, target) for file in (sorted(Path(path).iterdir()) if Path(path).is_dir() else [Path(path)]))


def compare(running, folder, path, target):
    """Each model's log-price RMSE and seconds, and how many test prices pricefit's 90% ranges held."""
    dataset = running.upload(path)
    types = {column["name"]: column["type"] for column in dataset["columns"] if column["type"] != "id"}
    target = target or next((name for name in types if re.search("price|value", name, re.IGNORECASE)), None)
    if target not in types:
        return None
    pages = (
        running.get(f"/datasets/{dataset['id']}/rows", offset=at, limit=10_000)
        for at in range(0, dataset["rows"], 10_000)
    )
    rows = [row for page in pages for row in page["rows"] if (row[target] or 0) > 0]
    train, test = [row for i, row in enumerate(rows) if i % 5 != 4], rows[4::5]
    text = to_csv({name: [row[name] for row in train] for name in types})
    uploaded = running.upload(text, types=[f"{name}:{type}" for name, type in types.items()])
    taken, job = seconds(lambda: running.train(uploaded, target), repeats=1)
    predictions = running.predict(job, [{name: row[name] for name in types} for row in test])
    features = {name: type for name, type in types.items() if name != target}
    (folder / "rows.json").write_text(
        json.dumps({"train": train, "test": test, "target": target, "features": features})
    )
    results = {"pricefit": {"seconds": taken, "prices": [each["value"] for each in predictions]}}
    results |= json.loads(
        subprocess.check_output([peer_python("boosting"), PEERS / "boosting.py", folder / "rows.json"])
    )
    prices = np.array([row[target] for row in test])
    held = [
        each["low"] is not None and each["low"] <= p <= each["high"]
        for each, p in zip(predictions, prices, strict=True)
    ]
    errors = {name: np.sqrt(np.mean(np.log(each["prices"] / prices) ** 2)) for name, each in results.items()}
    return {name: (errors[name], each["seconds"]) for name, each in results.items()}, np.mean(held)


if __name__ == "__main__":
    everything = []
    with service() as (running, folder):
        for path, target in tables(sys.argv[1:]):
            if not (compared := compare(running, folder, path, target)):
                print(f"{path.name}: skipped, since no target was found")
                continue
            results, held = compared
            everything.append(results)
            scores = ", ".join(f"{name} {error:.4f} in {taken:.1f} s" for name, (error, taken) in results.items())
            print(f"{path.name}: {scores}; the 90% ranges held {held:.1%}", flush=True)
    for name in everything[0]:
        ratio = geometric_mean(each[name][0] / each["CatBoost"][0] for each in everything)
        print(f"{name}: {ratio:.3f} of CatBoost's error, in {sum(each[name][1] for each in everything):.1f} s")
