"""TensorFlow's set-up, and the devices that it sees."""

import os
from collections.abc import Iterable
from types import SimpleNamespace

import tensorflow as tf

TENSOR_OPS = SimpleNamespace(
    abs=tf.abs,
    arcsinh=tf.asinh,
    astype=tf.cast,
    concatenate=tf.concat,
    exp=tf.exp,
    fmax=lambda x, least: tf.where(x > least, x, least + tf.zeros_like(x)),
    isnan=tf.math.is_nan,
    maximum=tf.maximum,
    minimum=tf.minimum,
    reshape=tf.reshape,
    sqrt=tf.sqrt,
    sum=tf.reduce_sum,
    take=tf.gather,
    transpose=tf.transpose,
    vecmat=lambda vectors, matrices: tf.reduce_sum(matrices * vectors[..., None], axis=1),
    where=tf.where,
)
"""TensorFlow's ops under NumPy's names: the `xp` of the feature blocks and the forward pass."""


def physical_gpus() -> list[tf.config.PhysicalDevice]:
    return list(tf.config.list_physical_devices("GPU"))


def configure(cpu_devices: int, own_gpus: slice = slice(None)) -> int:
    """Must run before any tensor exists. Returns the number of GPUs that this process has to itself."""
    tf.get_logger().setLevel("ERROR")  # else it warns each time that a new shape is traced
    tf.config.experimental.enable_tensor_float_32_execution(False)
    tf.config.set_visible_devices(gpus := physical_gpus()[own_gpus], "GPU")
    # `set_memory_growth` is ignored once logical devices are configured, even if they are the CPU's.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if gpus:  # a GPU otherwise adds up in whatever order its threads finish
        tf.config.experimental.enable_op_determinism()
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * cpu_devices)
    return len(gpus)


def choose_devices(wish: str, count: int) -> tuple[str, ...]:
    """The first GPUs if there is any and `wish` allows it, else the first logical CPUs. Routing has seen to `count`."""
    gpus = [] if wish == "cpu" else tf.config.list_logical_devices("GPU")
    devices = gpus or tf.config.list_logical_devices("CPU")
    return tuple(device.name for device in devices[:count])


def devices_of(tensors: Iterable[tf.Tensor]) -> list[str]:
    """Where the tensors really are, such as "GPU:0"."""
    return sorted({tensor.device.rpartition("device:")[2] for tensor in tensors})


def is_out_of_memory(fault: Exception) -> bool:
    return isinstance(fault, MemoryError | tf.errors.ResourceExhaustedError)
