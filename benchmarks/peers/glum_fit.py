"""Polars reads a CSV and glum fits `price` by least squares. Prints the best seconds and the weights as JSON.

glum_fit.py TABLE.csv
"""

import json
import sys
import timeit

import polars as pl
from glum import GeneralizedLinearRegressor


def read():
    table = pl.read_csv(sys.argv[1])
    return table.drop("price").to_numpy(), table["price"].to_numpy()


def fit(x, y):
    return GeneralizedLinearRegressor(family="normal", alpha=0).fit(x, y)


def best(work):
    return min(timeit.repeat(work, number=1, repeat=3))


x, y = read()
model = fit(x, y)
weights = [float(model.intercept_), *model.coef_.tolist()]
print(json.dumps({"fit": best(lambda: fit(x, y)), "both": best(lambda: fit(*read())), "weights": weights}))
