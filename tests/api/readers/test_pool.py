import gzip
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from tests.harness import Service, ok, to_csv, until
from tests.sales import homes

TABLE = to_csv(homes()).encode()


def has_polars(process):
    return any("polars" in each.path for each in process.memory_maps())


def sent_to_a_suspended_reader(service, pool):
    """Those readers, and the reply to come."""
    service.upload(TABLE)
    for reader in (readers := service.readers()):
        reader.suspend()
    until(lambda: not [*service.store.glob("scratch/*/table")])
    reply = pool.submit(service.http.post, "/datasets", content=TABLE)
    until(lambda: [*service.store.glob("scratch/*/table")])
    return readers, reply


def test_one_warm_reader_takes_every_file_and_the_api_process_no_parser(service, model):
    service.upload(TABLE)
    readers = service.readers()
    assert service.upload(gzip.compress(TABLE))["rows"] == 300
    assert service.http.post("/datasets", content=b"a,b\n").status_code == 422
    assert service.http.post("/predict/file", params={"model": model["model"]}, content=TABLE).status_code == 200
    assert service.readers() == readers
    assert any(map(has_polars, readers))
    assert not has_polars(psutil.Process(service.process.pid))


@pytest.mark.lifecycle
def test_a_reader_that_dies_before_it_begins_costs_no_upload(service):
    with ThreadPoolExecutor() as pool:
        readers, reply = sent_to_a_suspended_reader(service, pool)
        for reader in readers:
            reader.kill()
        assert ok(reply.result(), 201)["rows"] == 300


@pytest.mark.lifecycle
def test_a_reader_that_dies_at_work_costs_that_file_alone(service):
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(service.http.post, "/datasets", content=b"sqft,price\n" + b"1,2\n\n" * 1_000_000)
        until(lambda: [*service.store.glob("scratch/*/table/*")])
        for reader in service.readers():
            reader.kill()
        assert ok(reply.result(), 500)["code"] == "reader_died"
    assert service.upload(TABLE)["rows"] == 300


@pytest.mark.lifecycle
def test_a_signal_to_the_whole_group_lets_a_reader_finish_and_leaves_none(tmp_path):
    with Service(tmp_path) as service, ThreadPoolExecutor() as pool:
        readers, reply = sent_to_a_suspended_reader(service, pool)
        os.killpg(service.process.pid, signal.SIGTERM)
        for reader in readers:
            reader.resume()
        assert ok(reply.result(), 201)["rows"] == 300
        assert service.process.wait(30) == 0
        until(lambda: not service.survivors())


@pytest.mark.lifecycle
def test_a_stuck_reader_does_not_outlast_the_drain(tmp_path):
    with Service(tmp_path, drain_seconds=1) as service, ThreadPoolExecutor() as pool:
        sent_to_a_suspended_reader(service, pool)
        service.process.terminate()
        assert service.process.wait(30) == 0
        until(lambda: not service.survivors())


@pytest.mark.lifecycle
def test_a_reader_that_has_grown_is_replaced_between_files(tmp_path):
    with Service(tmp_path, max_reading_bytes=1) as service:  # which does not cap delimited text
        [first] = until(service.readers)
        assert service.upload(TABLE)["rows"] == 300
        [second] = service.readers()
        assert second != first
