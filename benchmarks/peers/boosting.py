"""Gradient boosting on log prices. Prints each model's predictions and fitting seconds as JSON.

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
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, TargetEncoder

given = json.loads(Path(sys.argv[1]).read_text())
table, count = pd.DataFrame(given["train"] + given["test"]), len(given["train"])
x, y = pd.DataFrame(), np.log(table[given["target"]][:count].to_numpy(float))
for number, (name, type) in enumerate(given["features"].items()):
    cells = table[name]
    if type == "date":
        cells = (pd.to_datetime(cells) - pd.Timestamp(0)).dt.days
    x[f"x{number}"] = cells.fillna("").astype("category") if type == "category" else cells.astype(float)
categories = list(x.select_dtypes("category"))


def catboost():
    model = CatBoostRegressor(verbose=0, cat_features=categories, allow_writing_files=False)
    return model.fit(x[:count], y).predict(x[count:])


def lightgbm():
    return LGBMRegressor(verbose=-1).fit(x[:count], y).predict(x[count:])


def lightgbm_pipeline():
    """Also gets a sparse ridge's price and each level's mean, both out of fold, and counts and numbers in text."""
    numbers, labels = x.drop(columns=categories), x[categories].astype(str)
    parts, richer = [], x.copy()
    if numbers.shape[1]:
        parts.append(SplineTransformer(8, 1, sparse_output=True).fit_transform(numbers.rank(pct=True).fillna(0.5)))
    if categories:
        parts.append(OneHotEncoder().fit_transform(labels))
        encoder = TargetEncoder(target_type="continuous")
        means = np.vstack([encoder.fit_transform(labels[:count], y), encoder.transform(labels[count:])])
        richer = richer.join(pd.DataFrame(means).add_prefix("mean"))
    for name in (name for name in categories if labels[name].nunique() > 30):
        parts.append(TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), min_df=2).fit_transform(labels[name]))
        richer[f"{name}_count"] = labels[name].map(labels[name][:count].value_counts())
        inside = labels[name].str.extract(r"(\d+\.?\d*)(?:\D+(\d+\.?\d*))?(?:\D+(\d+\.?\d*))?").astype(float)
        richer = richer.join(inside.add_prefix(f"{name}_number"))
    wide, ridge = sparse.hstack(parts, "csr"), Ridge(2)
    richer["ridge"] = np.append(
        cross_val_predict(ridge, wide[:count], y), ridge.fit(wide[:count], y).predict(wide[count:])
    )
    model = LGBMRegressor(
        n_estimators=500, learning_rate=0.04, colsample_bytree=0.6, subsample=0.8, subsample_freq=1, verbose=-1
    )
    return model.fit(richer[:count], y).predict(richer[count:])


results = {}
for name, model in {"CatBoost": catboost, "LightGBM": lightgbm, "LightGBM pipeline": lightgbm_pipeline}.items():
    started, logs = time.perf_counter(), model()
    results[name] = {"seconds": time.perf_counter() - started, "prices": np.exp(logs).tolist()}
print(json.dumps(results))
