import re
import zipfile

import pytest
from pytest import approx
from tests.harness import routes_of, to_csv
from tests.sales import ENDLESS, HOME, HOME_PRICE, dated_homes, homes

from pricefit.errors import NotFoundError


def use_datasets(client):
    dataset = client.upload(to_csv(homes()).encode())
    assert client.datasets(limit=1) == [client.dataset(dataset.id)] == [dataset]
    assert [row["sqft"] for row in client.rows(dataset.id, limit=2, offset=1)] == homes()["sqft"][1:3].tolist()
    assert client.reread(dataset.id, types=["rooms:category"]).options.types == ["rooms:category"]
    return dataset.id


def use_jobs(client, dataset, name):
    job = client.train(dataset, "price", model=name, kind="linear")
    assert client.jobs(limit=1) == [client.job(job.id)] == [job]
    assert client.history(job.id)[-1].loss == job.loss
    client.train(dataset, "price", model=name, kind="linear", promote=True)
    endless = client.start(dataset, "price", model=name, **ENDLESS)
    assert client.cancel(endless.id).status == "cancelled"
    client.delete_job(endless.id)
    assert endless.id not in [each.id for each in client.jobs()]


def use_models(client, name, folder):
    assert client.models(limit=1)[0].name == name
    assert (client.model(name).live, client.promote(name, 1).live, client.version(name).version) == (2, 1, 1)
    assert [field.name for field in client.schema(name).fields] == [*HOME]
    held_out = client.holdout(name, 2)
    assert held_out
    assert [each.predicted for each in held_out] == approx([each.actual for each in held_out])
    evaluation = client.evaluate(client.upload(to_csv(homes(50, seed=5)).encode()).id, name, against=2)
    assert (evaluation.metrics.r2, evaluation.against.version) == (approx(1), 2)
    client.download_checkpoint(folder / "model.zip", name)
    assert zipfile.ZipFile(folder / "model.zip").testzip() is None


def use_valuation(client, name, folder):
    job = client.train(client.upload(to_csv(dated_homes(60)).encode()).id, "price", model=name, kind="linear")
    assert client.set_aside(job.id) == []
    assert [sale.row["town"] for sale in client.comparables({"town": "Brook"}, name, count=2)] == ["Brook"] * 2
    assert {group.name for group in client.report(name, by="town")} == {"Aston", "Brook"}
    assert [point.period for point in client.index(name)] == ["2024-01", "2024-02"]
    assert client.import_version(folder / "model.zip", name, promote=False).version == 2
    with pytest.raises(NotFoundError):  # the docs' test downloads a real one, which takes seconds
        client.download_saved_model(folder / "saved.zip", name, 3)


def use_predictions(client, name, folder):
    assert client.predict([HOME], name)[0].value == approx(HOME_PRICE)
    client.predict_file(to_csv(homes()).encode(), folder / "priced.csv", name)
    assert len((folder / "priced.csv").read_text().splitlines()) == 301
    for version, number in [(None, "1"), (2, "2")]:
        assert client.serving_status(name, version).model_version_status[0].version == number
        assert client.serving_metadata(name, version).model_spec.version == number
        assert client.serving_predict(name, version, instances=[HOME]).predictions == approx([HOME_PRICE])


def use_deletions(client, dataset, name):
    client.delete_version(name, 2)
    assert [each.version for each in client.model(name).versions] == [1]
    client.delete_model(name)
    assert name not in [each.name for each in client.models()]
    client.delete_dataset(dataset)
    assert dataset not in [each.id for each in client.datasets()]


def test_every_route_has_a_method(service, client, tmp_path):
    """A new route fails this test until the client has a method for it, and a function above calls that."""
    sent, name = [], "every-route"
    client._transport.http.event_hooks["request"].append(lambda each: sent.append(f"{each.method} {each.url.path}"))
    dataset = use_datasets(client)
    use_jobs(client, dataset, name)
    use_models(client, name, tmp_path)
    use_valuation(client, f"{name}-dated", tmp_path)
    use_predictions(client, name, tmp_path)
    use_deletions(client, dataset, name)
    assert (client.health().status, client.readiness().status) == ("ok", "ok")
    assert f'pricefit_predictions_total{{model="{name}"}}' in client.metrics()
    patterns = {route: re.sub(r"{\w+}", "[^/:]+", " ".join(route)) for route in routes_of(service)}
    assert [route for route in patterns if not any(re.fullmatch(patterns[route], each) for each in sent)] == []
