"""TensorFlow's set-up, and the devices that it sees."""

from collections.abc import Iterable

import tensorflow as tf

from pricefit.errors import InvalidError


def configure(cpu_devices: int) -> None:
    """Must run before any tensor exists."""
    tf.get_logger().setLevel("ERROR")  # a new shape is traced anew by design
    tf.config.experimental.enable_tensor_float_32_execution(False)
    for gpu in tf.config.list_physical_devices("GPU"):
        tf.config.experimental.set_memory_growth(gpu, True)
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * cpu_devices)


def choose_devices(wish: str, count: int) -> tuple[str, ...]:
    """The first `count` GPUs if there is any and `wish` allows it, else the first `count` logical CPUs."""
    gpus = [] if wish == "cpu" else tf.config.list_logical_devices("GPU")
    if wish == "gpu" and not gpus:
        raise InvalidError(
            'TensorFlow sees no GPU. Install the "gpu" extra and NVIDIA\'s driver, or set device to "auto".', "no_gpu"
        )
    devices = gpus or tf.config.list_logical_devices("CPU")
    if (found := len(devices)) < count:
        kind, on_cpu = ("GPU", 'set device to "cpu" and ') if gpus else ("logical CPU", "")
        raise InvalidError(
            f"replicas is {count}, but the trainer has {found} {kind}{'s' * (found > 1)}. "
            f"Lower replicas to {found}, or {on_cpu}start the trainer with PRICEFIT_CPU_DEVICES={count}.",
            "too_few_devices",
        )
    return tuple(device.name for device in devices[:count])


def devices_of(tensors: Iterable[tf.Tensor]) -> list[str]:
    """Where the tensors really are, such as "GPU:0"."""
    return sorted({tensor.device.rpartition("device:")[2] for tensor in tensors})


def is_out_of_memory(fault: Exception) -> bool:
    return isinstance(fault, MemoryError | tf.errors.ResourceExhaustedError)
