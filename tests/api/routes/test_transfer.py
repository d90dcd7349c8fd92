"""A checkpoint zip goes out, comes in, and prices offline."""

import io
import json
import subprocess
import sys
import uuid
import zipfile

import numpy as np
import polars as pl
import pytest
from pytest import approx
from tests.harness import codes, ok, path_of
from tests.sales import HOME, HOME_PRICE, homes

import pricefit
from pricefit.errors import InvalidError

ROWS = [HOME, {"sqft": 2_000}, HOME | {"town": "Dale"}]


@pytest.fixture(scope="module")
def job(service):
    return service.train(homes(noise=5_000), kind="linear")


@pytest.fixture(scope="module")
def archive(service, job):
    return service.http.get(f"{path_of(job)}/checkpoint").content


def changed(archive, **files):
    """The zip with those files' contents replaced, or removed for None."""
    with zipfile.ZipFile(io.BytesIO(archive)) as old:
        contents = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in (contents | {name: change(contents) for name, change in files.items()}).items():
            if content is not None:
                new.writestr(name, content)
    return out.getvalue()


def pickled(_):
    np.savez(out := io.BytesIO(), **{"layer_0/kernel": np.array([{}], object)})
    return out.getvalue()


def test_an_imported_version_gives_the_same_replies_and_goes_live_by_the_usual_rule(service, job, archive):
    name = uuid.uuid4().hex
    added = ok(service.http.post(f"/models/{name}/versions", content=archive), 201)
    assert (added["model"], added["version"], added["promoted"]) == (name, 1, True)
    assert added["metrics"] == service.version(job)["metrics"]
    assert service.predict(added, ROWS, explain=True) == service.predict(job, ROWS, explain=True)
    table = homes(noise=5_000)
    thousands = service.train(table | {"price": table["price"] / 1_000}, kind="linear")
    other = service.http.get(f"{path_of(thousands)}/checkpoint").content
    held = ok(service.http.post(f"/models/{name}/versions", files={"file": other}), 201)
    assert (held["version"], held["promoted"], codes(held)) == (2, False, ["not_promoted"])
    assert ok(service.http.post(f"/models/{name}/versions?promote=true", content=other), 201)["promoted"]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda zip: zip[:-100], "damaged"),
        (lambda zip: b"sqft,price\n1,2", "damaged"),
        (lambda zip: zip[:3_000] + bytes(200) + zip[3_200:], "damaged"),
        (lambda zip: changed(zip, **{"weights.npz": pickled}), "damaged"),
        (lambda zip: changed(zip, **{"../outside": lambda _: b"x"}), "no part of"),
        (lambda zip: changed(zip, **{"model.json": lambda _: None}), "Download"),
        (lambda zip: changed(zip, **{"rows.npz": lambda _: bytes(2**23)}), "too large"),
        (lambda zip: changed(zip, **{"model.json": lambda _: json.dumps({"format": 99})}), "newer"),
        (
            lambda zip: changed(zip, **{"version.json": lambda all: all["version.json"].replace(b"sqft", b"size")}),
            "fit together",
        ),
    ],
)
def test_a_bad_zip_is_refused_and_stores_nothing(service, archive, damage, words):
    before = set((service.store / "versions").iterdir())
    error = ok(service.http.post("/models/refused/versions", content=damage(archive)), 422)
    assert (error["code"], words in error["error"]) == ("invalid_checkpoint", True)
    assert set((service.store / "versions").iterdir()) == before
    ok(service.http.get("/models/refused"), 404)


def test_load_gives_the_services_replies_for_dicts_and_frames(service, job, archive, tmp_path):
    (tmp_path / "model.zip").write_bytes(archive)
    model = pricefit.load(tmp_path / "model.zip")
    assert model.predict(ROWS, interval=0.5) == service.predict(job, ROWS, interval=0.5)
    assert model.predict(pl.DataFrame([HOME]))["value"].to_list() == approx([HOME_PRICE], rel=0.01)
    with pytest.raises(InvalidError, match="intervall"):
        model.predict(ROWS, intervall=0.5)
    script = "import sys, pricefit; pricefit.load(sys.argv[1]).predict([{'sqft': 1}]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.zip"], text=True).split()
    assert ("numpy" in modules, "tensorflow" in modules) == (True, False)
