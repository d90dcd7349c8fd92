from datetime import date, datetime, timedelta

import pandas as pd
import polars as pl
import pytest
from pytest import approx
from tests.sales import HOME, HOME_PRICE, homes

either_library = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])


@either_library
def test_a_frame_is_uploaded_and_priced_as_a_frame(client, library):
    job = client.train(client.upload(library.DataFrame(homes())).id, "price", kind="linear", model=library.__name__)
    table = homes(1_200, seed=1)
    priced = client.predict(library.DataFrame(table), job.model)
    assert type(priced) is library.DataFrame
    assert {"value", "low", "high", "warnings"} <= {*priced.columns}
    assert priced["value"].to_list() == approx(table["price"])


@either_library
def test_contributions_are_columns_and_warnings_stay_with_their_row(client, model, library):
    priced = client.predict(library.DataFrame([HOME, HOME | {"town": "Dale"}]), model["model"], explain=True)
    assert priced["contributions.town"][0] == approx(25_000)
    assert [[note["code"] for note in notes] for notes in priced["warnings"].to_list()] == [[], ["unseen_category"]]


def test_prices_keep_a_pandas_index(client, model):
    index = pd.MultiIndex.from_tuples([("b", 7), ("a", 3)], names=["street", "number"])
    frame = pd.DataFrame([HOME, HOME | {"sqft": 1401}], index=index)
    frame["value"] = client.predict(frame, model["model"])["value"]
    assert frame["value"].to_dict() == approx({("b", 7): HOME_PRICE, ("a", 3): HOME_PRICE + 120})


@either_library
def test_a_time_is_priced_at_its_own_day(service, client, library):
    job = service.train({"sold": [f"2026-03-{day:02}" for day in range(1, 21)], "price": range(1, 21)}, kind="linear")
    late = datetime.fromisoformat("2026-03-05T23:30")
    assert client.predict(library.DataFrame({"sold": [late]}), job["model"])["value"][0] == approx(5)
    assert client.predict([{"sold": pd.Timestamp(late, tz="EST")}], job["model"])[0].value == approx(5)


CELLS = {
    "área, m²": [1.125, 2.375, None],
    "sold": [datetime(2024, 2, 1, 23), datetime(2024, 3, 1), None],
    "listed": [date(2024, 1, 2), date(2024, 1, 3), None],
    "wait": [timedelta(minutes=1), timedelta(seconds=1.5), None],
    "remark": ['a "b"; c', "d,e", None],
    "grade": ["7", "8", "7"],
}
READ = {
    "sold": ["2024-02-01", "2024-03-01", None],
    "listed": ["2024-01-02", "2024-01-03", None],
    "wait": [60, 1.5, None],
}
FRAMES = [pd.DataFrame(CELLS).astype({"grade": "category"}), pl.DataFrame(CELLS).cast({"grade": pl.Categorical})]


@pytest.mark.parametrize("frame", FRAMES, ids=["pandas", "polars"])
def test_an_uploaded_frame_keeps_its_cells_and_its_categories(client, frame):
    rows = client.rows(client.upload(frame).id)
    assert {name: [row[name] for row in rows] for name in CELLS} == CELLS | READ
    assert client.upload(frame, types="grade:number").columns[-1].type == "number"


def test_a_list_of_dicts_is_uploaded(client):
    dataset = client.upload([{"sold": date(2024, 2, 1), "price": 1.5}, {"sold": pd.NaT, "price": 2}], "mine")
    assert dataset.name == "mine"
    assert client.rows(dataset.id) == [{"sold": "2024-02-01", "price": 1.5}, {"sold": None, "price": 2}]
