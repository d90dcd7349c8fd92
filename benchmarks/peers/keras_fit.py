"""Times Keras's `fit` at its best, compiled by XLA and already warm. Prints the seconds that an epoch takes.

keras_fit.py TABLE EPOCHS [BATCH_SIZE HIDDEN_UNITS...]
"""

import sys
import time

import keras
import polars as pl
import tensorflow as tf

table = pl.read_csv(sys.argv[1]).to_numpy()
table = ((table - table.mean(axis=0)) / table.std(axis=0)).astype("float32")
x, y = table[:, :-1].copy(), table[:, -1].copy()
epochs, batch_size, *hidden = [*map(int, sys.argv[2:])] if len(sys.argv) > 3 else [int(sys.argv[2]), len(x)]
model = keras.Sequential([*(keras.layers.Dense(units, "relu") for units in hidden), keras.layers.Dense(1)])
steps = len(x) // batch_size
model.compile("adam" if hidden else keras.optimizers.SGD(0.1), "mse", jit_compile=True, steps_per_execution=steps)
# One batch held in memory saves a full-batch epoch from gathering its rows anew.
data = {"x": x, "y": y, "batch_size": batch_size} if hidden else {"x": tf.data.Dataset.from_tensors((x, y))}
model.fit(**data, epochs=1, shuffle=bool(hidden), verbose=0)
started = time.perf_counter()
model.fit(**data, epochs=epochs, shuffle=bool(hidden), verbose=0)
print((time.perf_counter() - started) / epochs)
