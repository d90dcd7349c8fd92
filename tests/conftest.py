import pytest
from tests.harness import Service
from tests.sales import homes


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("store")) as running:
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
