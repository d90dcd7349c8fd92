"""Default CatBoost and LightGBM on log prices. Prints each one's predictions and fitting seconds as JSON.

boosting.py ROWS.json, which holds "train" and "test" rows, the "target" and each feature's type
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor

given = json.loads(Path(sys.argv[1]).read_text())
table, count = pd.DataFrame(given["train"] + given["test"]), len(given["train"])
x = pd.DataFrame()
for number, (name, type) in enumerate(given["features"].items()):
    cells = table[name]
    if type == "date":
        cells = (pd.to_datetime(cells) - pd.Timestamp(0)).dt.days
    x[f"x{number}"] = cells.fillna("").astype("category") if type == "category" else cells.astype(float)
categories = list(x.select_dtypes("category"))
results = {}
for name, model in {
    "CatBoost": CatBoostRegressor(verbose=0, cat_features=categories, allow_writing_files=False),
    "LightGBM": LGBMRegressor(verbose=-1),
}.items():
    started = time.perf_counter()
    model.fit(x[:count], np.log(table[given["target"]][:count]))
    results[name] = {"seconds": time.perf_counter() - started, "prices": np.exp(model.predict(x[count:])).tolist()}
print(json.dumps(results))
