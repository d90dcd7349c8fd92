import pytest
from tests.cluster.harness import Cluster


@pytest.fixture(scope="package")
def running(tmp_path_factory, postgres):
    """Two replicas, and two trainers of which the second has two devices."""
    settings = {"checkpoint_seconds": 0.05, "trainer_wait_seconds": 1}
    with Cluster(tmp_path_factory.mktemp("cluster"), postgres.new_database(), **settings) as cluster:
        cluster.trainer()
        cluster.trainer(trainers=1, cpu_devices=2)
        cluster.replicas = [cluster.replica(), cluster.replica()]
        yield cluster


@pytest.fixture
def cluster(running):
    """Whole again, whatever the last test killed."""
    for program in (running.scheduler, *running.trainers):
        if program.process.returncode is not None:
            program.start()
    running.await_trainers()
    return running
