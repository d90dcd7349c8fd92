"""The usual way to serve a model: an async FastAPI route over scikit-learn. It loads the file in MODEL."""

import os

import joblib
import numpy as np
import pandas as pd
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.linear_model import LinearRegression

model = joblib.load(os.environ["MODEL"])
is_pipeline = not isinstance(model, LinearRegression)
names = [f"x{j}" for j in range(model.n_features_in_)]
app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})


class Rows(BaseModel):
    instances: list[dict[str, float | str if is_pipeline else float]]


class Prices(BaseModel):
    predictions: list[float]


@app.post("/predict")
async def predict(rows: Rows) -> Prices:
    if is_pipeline:
        return Prices(predictions=model.predict(pd.DataFrame(rows.instances)).tolist())
    matrix = np.array([[row[name] for name in names] for row in rows.instances])
    return Prices(predictions=model.predict(matrix).tolist())
