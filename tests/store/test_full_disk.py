import subprocess
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from pytest import approx
from tests.harness import Service, ok, to_csv, until
from tests.sales import HOME, HOME_PRICE, homes

from pricefit.errors import explained

ON_A_SMALL_DISK = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=8m none "$0" && exec "$@"']


def fill(file, leaving):
    with file.open("wb", buffering=0) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(4096))
        ballast.truncate(ballast.tell() - leaving)


@pytest.mark.lifecycle
def test_a_full_disk_is_a_clear_error_and_damages_nothing(tmp_path):
    if subprocess.run(["env", *ON_A_SMALL_DISK, tmp_path, "true"], capture_output=True).returncode:
        pytest.skip("this system lets no process mount a disk of its own")
    service = Service(tmp_path)
    service.launcher = [*ON_A_SMALL_DISK, tmp_path]
    with service:
        ballast = Path(f"/proc/{service.process.pid}/root{tmp_path}/ballast")
        dataset, large = service.upload(homes()), to_csv(homes(20_000))
        model = service.train(dataset, kind="linear")
        for room in (0, len(large) + 50_000):  # the upload itself fails; then only its reading does
            fill(ballast, room)
            assert ok(service.http.post("/datasets", content=large), 507)["code"] == "disk_full"
        fill(ballast, 0)
        assert ok(service.request(dataset), 507)["code"] == "disk_full"
        assert service.price(model, HOME) == approx(HOME_PRICE)
        assert service.metrics()["pricefit_store_free_bytes",] == 0

        fill(ballast, 400_000)
        job = service.run(dataset, kind="mlp", hidden_layers=[256, 256], epochs=1)
        assert (job["status"], job["code"]) == ("failed", "disk_full")

        fill(ballast, 400_000)
        job = service.submit(dataset, kind="linear", epochs=1_000_000, report_every=1)
        until(lambda: service.metrics()["pricefit_store_free_bytes",] < 5_000)
        ballast.unlink()
        service.cancel(job)
        assert service.get("/datasets")["datasets"] == [dataset]
        assert service.price(service.train(large, kind="linear"), HOME) == approx(HOME_PRICE)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_polars_words_for_a_full_disk_are_understood():
    with pytest.raises((OSError, pl.exceptions.PolarsError)) as raised, Path("/dev/full").open("wb") as file:
        pl.DataFrame({"price": range(100_000)}).write_ipc(file)
    assert explained(raised.value).code == "disk_full"
