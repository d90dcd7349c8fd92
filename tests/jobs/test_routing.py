import pytest

from pricefit.jobs.routing import DeviceRequirement, Devices, trainer_resources

PLAIN, ONE_GPU, FOUR_GPUS = Devices(gpus=0, cpus=2), Devices(gpus=1, cpus=3), Devices(gpus=4, cpus=1)


@pytest.mark.parametrize(
    ("device", "count", "suited"),
    [
        ("auto", 1, [PLAIN, ONE_GPU, FOUR_GPUS]),
        ("gpu", 1, [ONE_GPU, FOUR_GPUS]),
        ("gpu", 2, [FOUR_GPUS]),
        ("auto", 2, [PLAIN, FOUR_GPUS]),
        ("cpu", 3, [ONE_GPU]),
    ],
)
def test_a_job_suits_the_trainers_that_have_its_devices(device, count, suited):
    assert [
        each for each in (PLAIN, ONE_GPU, FOUR_GPUS) if DeviceRequirement(device, count).is_met_by(each.resources)
    ] == suited


def test_a_refusal_says_what_is_lacking():
    assert DeviceRequirement("gpu", 2).refusal([PLAIN.resources]).code == "no_gpu"
    assert "more than 4" in str(DeviceRequirement("gpu", 5).refusal([PLAIN.resources, FOUR_GPUS.resources]))


def test_a_schedulers_other_workers_and_paused_trainers_are_left_out():
    ours = {"resources": PLAIN.resources, "status": "running"}
    workers = {"theirs": ours | {"resources": {"GPU": 1}}, "ours": ours, "cut off": ours | {"status": "paused"}}
    assert [*trainer_resources(workers)] == ["ours"]
