"""Makes the committed store of the present format: `python -m tests.store.make_archive`.

Once a format has been released, its archive must never be made again: it stands for the stores that users have.
"""

import json
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
from tests.harness import Service, pricefit
from tests.sales import HOME, homes

KEPT = Path(__file__).with_name("kept")
ROWS = [HOME, {"sqft": 3000, "rooms": None, "town": "Dale"}]
JOBS = {
    "linear": {"kind": "linear", "epochs": 20},
    "auto": {"target": "curved"},
    "classes": {"target": "dear"},
    "network": {"kind": "mlp", "hidden_layers": [4], "epochs": 5},
}


def sales():
    """`curved` turns on sqft and town together, so that `auto` has a use for kernels and networks."""
    table = homes(400, noise=5_000)
    waves = np.sin(table["sqft"] / 400) * np.where(table["town"] == "Aston", 0.4, -0.4)
    dear = np.where(table["price"] + homes(400, seed=1)["price"] > 600_000, "yes", "no")
    return table | {"curved": (table["price"] * np.exp(waves)).round(), "dear": dear}


def make(folder):
    with Service(folder / "store") as service:
        dataset = service.upload(sales())
        jobs = [service.train(dataset, model=name, features=[*HOME], **JOBS[name]) for name in JOBS]
        predictions = {job["model"]: service.predict(job, ROWS) for job in jobs}
        assert pricefit("backup", folder / "copy", "--store", service.store).returncode == 0
    assert any("kernel_0/" in " ".join(zipfile.ZipFile(file).namelist()) for file in folder.rglob("weights.npz"))
    (folder / "copy" / "predictions.json").write_text(json.dumps(predictions, indent=1))
    with closing(sqlite3.connect(folder / "copy" / "catalogue.db")) as catalogue:
        [(format,)] = catalogue.execute("SELECT version_num FROM alembic_version")
    shutil.make_archive(KEPT / format, "zip", folder / "copy")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
