"""Which trainers can take a job. Dask matches the two by resources, which a trainer has and a job requires."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pricefit.errors import InvalidError
from pricefit.schemas.jobs import JobOptions

Resources = Mapping[str, float]

TRAINER: Resources = {"pricefit": 1}
"""The resource that marks a Dask worker as a trainer. A scheduler may have other workers too."""


@dataclass(frozen=True)
class Devices:
    """The devices that a trainer has."""

    gpus: int
    cpus: int

    @property
    def resources(self) -> dict[str, float]:
        """With a resource for each value of the option `device`."""
        return {
            **TRAINER,
            "pricefit-gpu": self.gpus,
            "pricefit-cpu": self.cpus,
            "pricefit-auto": self.gpus or self.cpus,
        }


@dataclass(frozen=True)
class DeviceRequirement:
    """The devices that a job needs."""

    device: str
    count: int

    @classmethod
    def of(cls, options: JobOptions) -> DeviceRequirement:
        return cls(options.device, options.replicas)

    @property
    def resources(self) -> dict[str, float]:
        return {f"pricefit-{self.device}": self.count}

    def is_met_by(self, trainer: Resources) -> bool:
        return self._found_in(trainer) >= self.count

    def refusal(self, trainers: Sequence[Resources]) -> InvalidError:
        most = max(map(self._found_in, trainers))
        if not most:
            return InvalidError(
                'No trainer has a GPU that TensorFlow sees. Install the "gpu" extra and NVIDIA\'s driver, '
                "or set device to \"auto\". The service's log has TensorFlow's reason.",
                "no_gpu",
            )
        return InvalidError(
            f"replicas is {self.count:,}, but no trainer has more than {most:,} of the devices that it would use. "
            "Ask for fewer. A machine's GPUs are shared out among its PRICEFIT_TRAINERS, "
            f"and PRICEFIT_CPU_DEVICES={self.count} splits a trainer's CPU into enough.",
            "too_few_devices",
        )

    def _found_in(self, trainer: Resources) -> int:
        return int(trainer.get(f"pricefit-{self.device}", 0))


def trainer_resources(workers: Mapping[str, Mapping[str, Any]]) -> dict[str, Resources]:
    """The resources of the trainers among Dask's workers that are not paused, by address."""
    return {
        address: each["resources"]
        for address, each in workers.items()
        if TRAINER.keys() <= each["resources"].keys() and each["status"] == "running"
    }
