"""Jobs of varied shapes beside steady predictions. `make test-soak JOBS=500`"""

import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pytest import approx
from tests.harness import Service, ok
from tests.sales import HOME, HOME_PRICE, homes, numbers

JOBS = int(os.environ.get("JOBS", 500))
MIB = 2**20
GROWTH = int(os.environ.get("GROWTH_MIB", 256)) * MIB
"""Less than the default, so that 500 small jobs see trainers replaced."""
METHODS = [
    {"kind": "linear"},
    {"kind": "linear", "l2": 0.1},
    {"kind": "linear", "epochs": 50},
    {"kind": "linear", "epochs": 5, "batch_size": 32, "optimizer": "adam"},
    {"kind": "logistic", "target": "dear"},
    {"kind": "mlp", "epochs": 3, "hidden_layers": [8]},
    {"kind": "auto"},
]


def train_one(service, draw):
    """On a table of a new shape, as one of a few models."""
    [method] = draw.choices(METHODS, [8, 4, 4, 1, 1, 1, 1])
    rows, width = draw.randint(60, 300 if method["kind"] == "auto" else 2_000), draw.randint(1, 24)
    table, _ = numbers(rows, [draw.uniform(-3, 3) for _ in range(width)], seed=draw.randrange(2**32))
    dataset = service.upload(table | {"dear": np.where(table["price"] > np.median(table["price"]), "yes", "no")})
    features = [f"x{j}" for j in range(width)]
    job = service.train(dataset, features=features, model=f"m{draw.randrange(100)}", promote=True, **method)
    service.price(job, service.version(job)["example"])
    ok(service.http.delete(f"/datasets/{dataset['id']}"), 204)


def predict_until(done, service, job):
    count = 0
    while not done.wait(0.02):
        assert service.price(job, HOME) == approx(HOME_PRICE)
        count += 1
    return count


def memory(service):
    """Resident MiB of the first process, which is the API's, and of the trainer."""
    trainers = service.trainers()
    first = next(each for each in service.survivors() if each.pid == service.process.pid)
    return first.memory_info().rss // MIB, sum(each.memory_info().rss for each in trainers) // MIB


def test_memory_levels_off_and_no_request_fails(tmp_path):
    draw, done, samples, log = random.Random(0), threading.Event(), [], tmp_path / "log"
    with (
        log.open("w") as output,
        Service(tmp_path / "store", output=output, max_trainer_growth_bytes=GROWTH) as service,
        ThreadPoolExecutor() as pool,
    ):
        predictions = pool.submit(predict_until, done, service, service.train(homes(), kind="linear"))
        _, fresh_trainer = memory(service)
        try:
            for _ in range(JOBS):
                train_one(service, draw)
                samples.append(memory(service))
        finally:
            done.set()
    api, trainer = np.array([fifth.max(axis=0) for fifth in np.array_split(np.array(samples), 5)]).T
    print(f"\n{JOBS} jobs, {predictions.result():,} predictions, {log.read_text().count('Replacing')} replacements")
    print(f"Peak MiB in each fifth: API {api}, trainer {trainer}")
    assert api[-1] < 1.1 * api[2]
    assert trainer.max() < fresh_trainer + 1.25 * GROWTH / MIB
    assert '"level": "error"' not in log.read_text()
