"""The usual way to serve a line: an async FastAPI route over scikit-learn. It trains on the CSV in TABLE."""

import os

import numpy as np
import pandas as pd
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.linear_model import LinearRegression

table = pd.read_csv(os.environ["TABLE"])
price = table.pop("price")
names = list(table.columns)
model = LinearRegression().fit(table.to_numpy(), price)
app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})


class Rows(BaseModel):
    instances: list[dict[str, float]]


class Prices(BaseModel):
    predictions: list[float]


@app.post("/predict")
async def predict(rows: Rows) -> Prices:
    matrix = np.array([[row[name] for name in names] for row in rows.instances])
    return Prices(predictions=model.predict(matrix).tolist())
