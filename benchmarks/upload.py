"""From a large CSV, through HTTP and safely onto disk, to a live line; beside peers that read and fit it in memory."""

import json
import subprocess

import numpy as np
from benchmarks.harness import PEERS, numbers_table, peer_python, report, seconds, service

PANDAS = """
import sys, timeit, pandas
from sklearn.linear_model import LinearRegression
def fit():
    table = pandas.read_csv(sys.argv[1])
    LinearRegression().fit(table.drop(columns="price"), table["price"])
print(*(min(timeit.repeat(work, number=1, repeat=3)) for work in (lambda: pandas.read_csv(sys.argv[1]), fit)))
"""


def send(file, url, *options):
    """The reply's body. curl takes less of the machine than a client in Python would."""
    return subprocess.check_output(["curl", "--silent", "--fail", *options, "-X", "POST", "-T", file, url])


if __name__ == "__main__":
    with service() as (running, folder):
        table = numbers_table(folder / "table.csv", 1_000_000, 50)
        upload, dataset = seconds(lambda: json.loads(send(table, f"{running.url}/datasets")), repeats=5)
        fit, job = seconds(lambda: running.train(dataset, kind="linear", optimizer="direct"))
        read, both = map(float, subprocess.check_output([peer_python("sklearn"), "-c", PANDAS, table]).split())
        glum = json.loads(subprocess.check_output([peer_python("glum"), PEERS / "glum_fit.py", table]))
        np.testing.assert_allclose([*running.weights(job).values()], glum["weights"], rtol=1e-7)
        slow, _ = seconds(lambda: send(table, f"{running.url}/datasets", "--limit-rate", "100M"))
        report("Uploading at 100 MiB/s", slow, "the transfer alone", table.stat().st_size / (100 * 2**20))
        report("Uploading 1,000,000 × 50", upload, "pandas.read_csv", read)
        report("From that file to a live line", upload + fit, "pandas + LinearRegression", both)
        report("From that file to a live line", upload + fit, "Polars + glum", glum["both"])
        report("A new direct fit of the uploaded table", fit, "glum's fit", glum["fit"])
