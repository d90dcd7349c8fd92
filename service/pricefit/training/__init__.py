"""The only code that imports TensorFlow: the loop, the optimizers, the direct solver, checkpoints."""
