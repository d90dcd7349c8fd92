"""A SavedModel gives what the service does, in TensorFlow alone."""

import numpy as np
import pytest
import tensorflow as tf
from pytest import approx
from tests.sales import dated_homes, rows_of

from pricefit.training.export.saved_model import write_saved_model
from pricefit.training.export.strings import days_of

pytestmark = pytest.mark.slow


def cars(count=600):
    random, table = np.random.default_rng(0), dated_homes(count)
    make, power = random.choice(["Alda", "Borg Größe", "Çerro"], count), random.integers(60, 400, count)
    names = [f"{a} {b}.5HP no {c}, sport" for a, b, c in zip(make, power, random.integers(0, 9, count), strict=True)]
    price = (table["price"] * power / 200 * np.where(make == "Alda", 1, 1.5)).round()
    lot = np.where(random.random(count) < 0.2, None, random.lognormal(5, 1, count))
    return {
        "Sale Date": table["sold"],
        "Gr Liv Area": table["sqft"],
        "town": table["town"],
        "name": np.array(names),
        "lot/m²": lot,
        "price": price,
    }


USUAL = {"Sale Date": "2024-06-01", "Gr Liv Area": 2_000, "town": "Aston", "name": str(cars()["name"][0]), "lot/m²": 90}
RENAMED = {"lot/m²": "lot/m2", "class": "class_"}
CHANGES = [
    {"name": "BORG größe 1,250.5 hp, borg no 3 x"},
    {"name": "çerro"},
    {"name": "!!"},
    {"town": " brook "},
    {"lot/m²": None},
    {"lot/m²": 1e5},
    {"Sale Date": None},
    {"Sale Date": "2031-02-28"},
]


def served(job, folder, rows):
    write_saved_model(job["saved"], folder / "model")
    serve = tf.saved_model.load(str(folder / "model")).signatures["serving_default"]
    columns = {RENAMED.get(name, name): [row[name] for row in rows] for name in rows[-1]}
    blank = {tf.string: "", tf.float64: np.nan}
    inputs = {
        name: tf.constant([blank[spec.dtype] if cell is None else cell for cell in columns[name]], spec.dtype)
        for name, spec in serve.structured_input_signature[1].items()
    }
    return {name: values.numpy() for name, values in serve(**inputs).items()}


@pytest.mark.parametrize("options", [{"validation": 0.3}, {"kind": "linear"}, {"kind": "mlp", "epochs": 2}], ids=str)
def test_prices_and_ranges_are_the_services_and_an_unknown_gets_none(local, tmp_path, options):
    job, features = local.train(cars(), **options), {name: cells[:20] for name, cells in cars().items()}
    rows = rows_of(features) + [USUAL | change for change in CHANGES]
    found = served(
        job, tmp_path, [*rows, USUAL | {"town": "Dale"}, USUAL | {"name": "N/A"}, USUAL | {"Gr Liv Area": None}]
    )
    for name in ("value", "low", "high"):
        expected = [*(each[name] for each in local.predict(job, rows)), np.nan, np.nan, np.nan]
        assert found[name] == approx(expected, rel=1e-7, nan_ok=True)


@pytest.mark.parametrize("labels", [["dear", "cheap"], ["a", "b", "c"]], ids=len)
def test_classes_and_probabilities_are_the_services(local, tmp_path, labels):
    table = dated_homes()
    table = {
        "class": table["sqft"],
        "price": np.array(labels)[(table["price"] // 250_000).clip(max=len(labels) - 1).astype(int)],
    }
    job, rows = local.train(table), [{"class": 900}, {"class": 3_300}]
    found, expected = served(job, tmp_path, rows), local.predict(job, rows)
    assert [each.decode() for each in found["value"]] == [each["value"] for each in expected]
    assert found["probabilities"] == approx(np.array([[*each["probabilities"].values()] for each in expected]))


@pytest.mark.usefixtures("tensorflow")
def test_dates_are_counted_as_numpy_counts_them():
    days = np.arange(-40_000, 60_000, 7)
    assert days_of(tf.constant(days.astype("M8[D]").astype(str))).numpy().tolist() == days.tolist()
    with pytest.raises(tf.errors.InvalidArgumentError, match="YYYY-MM-DD"):
        days_of(tf.constant(["01/02/2024"]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="no such day"):
        days_of(tf.constant(["2023-02-29"]))
