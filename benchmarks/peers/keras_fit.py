"""Times Keras's `fit`, compiled by XLA and already warm. Prints the seconds that an epoch takes.

keras_fit.py TABLE EPOCHS arrays|tensor|network

`arrays` is full-batch descent as it is usually written. `tensor` holds the one batch in memory, which saves
gathering its rows every epoch. `network` is a shuffled 64×64 network, with batches of 256.
"""

import sys
import time

import keras
import polars as pl
import tensorflow as tf

path, epochs, way = sys.argv[1:]
table = pl.read_csv(path).to_numpy()
table = ((table - table.mean(axis=0)) / table.std(axis=0)).astype("float32")
x, y = table[:, :-1].copy(), table[:, -1].copy()
hidden, optimizer, size = ([64, 64], "adam", 256) if way == "network" else ([], keras.optimizers.SGD(0.1), len(x))
model = keras.Sequential([*(keras.layers.Dense(units, "relu") for units in hidden), keras.layers.Dense(1)])
model.compile(optimizer, "mse", jit_compile=True, steps_per_execution=len(x) // size)
data = {"x": tf.data.Dataset.from_tensors((x, y))} if way == "tensor" else {"x": x, "y": y, "batch_size": size}
model.fit(**data, epochs=1, shuffle=bool(hidden), verbose=0)
started = time.perf_counter()
model.fit(**data, epochs=int(epochs), shuffle=bool(hidden), verbose=0)
print((time.perf_counter() - started) / int(epochs))
