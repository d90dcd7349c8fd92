import numpy as np
import pytest
from pytest import approx
from tests.sales import HOME, HOME_PRICE, TEXTBOOK, homes, numbers

pytestmark = pytest.mark.slow

CLASSES = {
    "sgd": ("GradientDescentOptimizer", {}),
    "momentum": ("MomentumOptimizer", {"momentum": 0.9}),
    "adam": ("AdamOptimizer", {}),
    "adagrad": ("AdagradOptimizer", {}),
    "adagrad_da": ("AdagradDAOptimizer", {}),
    "adadelta": ("AdadeltaOptimizer", {}),
    "ftrl": ("FtrlOptimizer", {}),
    "rmsprop": ("RMSPropOptimizer", {}),
    "proximal_sgd": ("ProximalGradientDescentOptimizer", {}),
    "proximal_adagrad": ("ProximalAdagradOptimizer", {}),
}


def tensorflows_own_steps(tf, name, x, y, rate, l1, start):
    """The intercept and weights after each of 12 steps, in a graph and a session."""
    v1, (class_name, arguments) = tf.compat.v1, CLASSES[name]
    with tf.Graph().as_default(), v1.Session() as session:
        w, b = v1.Variable(np.full(x.shape[1], start)), v1.Variable(np.full(1, start))
        done = v1.train.get_or_create_global_step()
        arguments = arguments | ({"global_step": done} if name == "adagrad_da" else {})
        exempt, penalised = (
            {"l1_regularization_strength": np.float64(strength), "l2_regularization_strength": np.float64(0)}
            if name.startswith(("proximal", "adagrad_da"))
            else {}
            for strength in (0, l1)
        )
        gradients = tf.gradients(tf.reduce_mean((tf.linalg.matvec(x, w) + b - y) ** 2), [w, b])
        steps = [
            getattr(v1.train, class_name)(np.float64(rate), **arguments, **extra).apply_gradients(
                [(gradient, variable)]
            )
            for gradient, variable, extra in zip(tf.tuple(gradients), (w, b), (penalised, exempt), strict=True)
        ]
        session.run(v1.global_variables_initializer())
        trace = []
        for _ in range(12):
            session.run(steps)
            session.run(done.assign_add(1))
            trace.append(np.concatenate(session.run([b, w])))
    return np.array(trace)


@pytest.mark.parametrize(
    ("name", "l1"), [*((name, 0) for name in CLASSES), ("proximal_sgd", 2), ("proximal_adagrad", 2), ("adagrad_da", 2)]
)
def test_each_step_is_that_of_tensorflows_own_class(local, tensorflow, name, l1):
    table, x = numbers()
    first = 0.0 if name == "adagrad_da" else 0.5  # dual averaging throws its start away
    start = dict.fromkeys(["(intercept)", "x0", "x1", "x2"], first)
    job = local.train(table, optimizer=name, learning_rate=2**-7, epochs=12, initial_weights=start, l1=l1, **TEXTBOOK)
    found = np.array([list(point["weights"].values()) for point in local.history(job)[1:]])
    # The classes round their constants, such as 0.999, to float32.
    assert found == approx(tensorflows_own_steps(tensorflow, name, x, table["price"], 2**-7, l1, first), abs=2e-6)


@pytest.mark.parametrize("name", CLASSES)
def test_each_converges_on_its_own_defaults(local, name):
    job = local.train(homes(), kind="linear", optimizer=name)
    assert (local.price(job, HOME), job["warnings"]) == (approx(HOME_PRICE, rel=0.002), [])
    assert job["epoch"] == job["epochs"] == local.history(job)[-1]["epoch"]


@pytest.mark.parametrize("name", CLASSES)
def test_each_gives_exact_zeros_under_l1(local, name):
    job = local.train(numbers(weights=(3, 0, -1, 0))[0], kind="linear", optimizer=name, l1=0.1, validation=0)
    weights = local.weights(job)
    assert (weights["x1"], weights["x3"], job["warnings"]) == (0, 0, [])
    assert weights["x0"] > 2
