"""Default CatBoost on log prices, as a scikit-learn model. `catboost_model.py TABLE FILE` saves it with joblib."""

import sys

import joblib
import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from sklearn.compose import TransformedTargetRegressor

table = pd.read_csv(sys.argv[1])
price = table.pop("price")
boosting = CatBoostRegressor(verbose=0, allow_writing_files=False)
model = TransformedTargetRegressor(boosting, func=np.log, inverse_func=np.exp)
joblib.dump(model.fit(table, price, cat_features=list(table.select_dtypes(exclude="number"))), sys.argv[2])
