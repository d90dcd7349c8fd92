import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx
from tests.harness import free_port, to_csv
from tests.sales import HOME, HOME_PRICE, TEXTBOOK, homes

from pricefit.client import Client, JobError, UnreachableError
from pricefit.errors import InvalidError, NotFoundError


def test_a_notebook_goes_from_a_file_to_a_price(client, tmp_path):
    (path := tmp_path / "homes.csv").write_text(to_csv(homes()))
    dataset = client.upload(path)
    job = client.train(dataset.id, "price", model="note.book", kind="linear", learning_rate=0.5, epochs=80)
    assert (dataset.name, client.job(job.id).version, client.history(job.id)[-1].epoch) == ("homes.csv", 1, 80)
    assert client.version("note.book").target == "price"
    known, gapped = client.predict([HOME | {"sqft": np.int64(1400)}, HOME | {"sqft": np.nan}], "note.book")
    assert known.value == approx(HOME_PRICE)
    assert [note.code for note in gapped.warnings] == ["missing_value"]


def test_a_failed_job_raises(client, dataset):
    with pytest.raises(JobError) as raised:
        client.train(dataset["id"], "price", model="never", **TEXTBOOK, learning_rate=1, epochs=100)
    assert raised.value.code == "diverged"
    assert client.job(raised.value.details["job"]).status == "failed"


def test_a_refusal_keeps_its_kind_code_and_details(client, model):
    with pytest.raises(InvalidError) as raised:
        client.predict([HOME | {"sqft": "large"}], model["model"])
    assert (raised.value.code, raised.value.details["field"]) == ("invalid_value", "sqft")


def test_a_number_that_json_lacks_is_refused_and_not_dropped(client, dataset, model):
    with pytest.raises(InvalidError, match="learning_rate"):
        client.start(dataset["id"], "price", learning_rate=np.nan)
    with pytest.raises(InvalidError, match="sqft"):
        client.predict([HOME | {"sqft": np.inf}], model["model"])


@pytest.mark.parametrize("name", ["..", "../jobs", "a?limit=1", "a#b"])
def test_a_name_stays_in_its_place_in_the_path(client, name):
    with pytest.raises(NotFoundError):
        client.model(name)


def test_an_address_without_the_service_is_unreachable(service):
    for url in (f"http://127.0.0.1:{free_port()}", "127.0.0.1", f"{service.url}/docs?"):
        with Client(url) as lost, pytest.raises(UnreachableError):
            lost.models()


def test_a_download_that_is_cut_short_leaves_the_earlier_file(tmp_path):
    def answer_in_part():
        with listener.accept()[0] as connection:
            connection.recv(65_536)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nthe start")

    (out := tmp_path / "model.zip").write_text("last week's")
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        threads.submit(answer_in_part)
        with Client(f"http://127.0.0.1:{listener.getsockname()[1]}") as client, pytest.raises(UnreachableError):
            client.download_checkpoint(out)
    assert out.read_text() == "last week's"
