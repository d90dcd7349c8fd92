import pytest
from tests.harness import API_KEY, PREDICT_KEY, SHOP, Service
from tests.postgresql import PostgreSQL
from tests.sales import homes


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Keep the catalogue in PostgreSQL.")


@pytest.fixture(scope="session")
def postgres():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(scope="session")
def new_database(request):
    """Gives the URL of an empty database with --postgres, and else nothing, which means SQLite."""
    return request.getfixturevalue("postgres").new_database if request.config.getoption("--postgres") else str


@pytest.fixture(scope="session")
def service(tmp_path_factory, new_database):
    with Service(tmp_path_factory.mktemp("store"), database_url=new_database()) as running:
        yield running


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """A service with keys, small limits, a `log` file, and two versions of the model "default"."""
    folder = tmp_path_factory.mktemp("guarded")
    limits = {"max_upload_bytes": 50_000, "max_predict_bytes": 100_000, "max_public_bytes": 60_000, "max_columns": 5}
    keys = {"api_key": API_KEY, "predict_key": PREDICT_KEY, "cors_origins": f"https://other.example, {SHOP}/"}
    with (folder / "log").open("w") as output, Service(folder / "store", output=output, **keys, **limits) as running:
        running.log = folder / "log"
        for _ in range(2):
            running.train(homes(), kind="linear", model="default")
        yield running


@pytest.fixture(scope="session")
def dataset(service):
    return service.upload(homes())


@pytest.fixture(scope="session")
def model(service, dataset):
    """A job whose model gives `homes`' exact prices. Tests must not change that model."""
    return service.train(dataset, kind="linear")


@pytest.fixture(scope="session")
def tensorflow():
    """TensorFlow in the tests' own process, with its CPU split into two logical devices."""
    import tensorflow as tf

    from pricefit.training import runtime

    runtime.configure(cpu_devices=2)
    return tf


@pytest.fixture(scope="session")
def local(tmp_path_factory, tensorflow):
    """Trains and prices in this process."""
    from tests.training.harness import InProcess

    return InProcess(tmp_path_factory.mktemp)
