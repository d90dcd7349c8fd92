"""A CSV's upload through HTTP, until it is safely on disk, beside pandas just reading it."""

import json
import subprocess

import psutil
from benchmarks.harness import numbers_table, peer_python, report, seconds, service

PANDAS = """
import sys, timeit, pandas
from sklearn.linear_model import LinearRegression
def fit():
    table = pandas.read_csv(sys.argv[1])
    LinearRegression().fit(table.drop(columns="price"), table["price"])
print(*(min(timeit.repeat(work, number=1, repeat=3)) for work in (lambda: pandas.read_csv(sys.argv[1]), fit)))
"""

if __name__ == "__main__":
    with service() as (running, folder):
        table = numbers_table(folder / "table.csv", 1_000_000, 50)
        curl = ["curl", "--silent", "--fail", "-X", "POST", "-T", table, f"{running.url}/datasets"]
        upload, dataset = seconds(lambda: json.loads(subprocess.check_output(curl)), repeats=5)
        fit, _ = seconds(lambda: running.train(dataset, kind="linear"))
        read, both = map(float, subprocess.check_output([peer_python("sklearn"), "-c", PANDAS, table]).split())
        report("Uploading 1,000,000 × 50", upload, "pandas.read_csv", read)
        report("From that file to a live line", upload + fit, "pandas + LinearRegression", both)
        print(f"The API process then holds {psutil.Process(running.process.pid).memory_info().rss / 1e6:.0f} MB")
