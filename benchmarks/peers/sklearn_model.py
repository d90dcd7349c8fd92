"""The line that the peers serve: on a bare matrix if the table is all numbers, and else in a pandas pipeline.

sklearn_model.py TABLE FILE saves it with joblib.
"""

import sys

import joblib
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

table = pd.read_csv(sys.argv[1])
price = table.pop("price")
if categories := list(table.select_dtypes(exclude="number")):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = ColumnTransformer([("levels", encoder, categories)], remainder="passthrough")
    model = make_pipeline(columns, LinearRegression(tol=1e-12)).fit(table, price)
else:
    model = LinearRegression().fit(table.to_numpy(), price)
joblib.dump(model, sys.argv[2])
