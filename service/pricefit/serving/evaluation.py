"""Scores a version on a table that it was not trained on."""

import numpy as np

from pricefit.model.metrics import measure
from pricefit.model.sales import Sales
from pricefit.model.saved import SavedVersion
from pricefit.schemas.models import Evaluation
from pricefit.serving.pricer import Pricer
from pricefit.tables.table import Table


def evaluate(pricer: Pricer, table: Table) -> Evaluation:
    sales, seen = Sales(table, pricer.predictor.fields), SavedVersion(pricer.stored.folder).memory().seen
    actual, predicted, fingerprints = [], [], []
    for batch in sales.batches():
        fingerprints.append(sales.fingerprints(batch))
        actual.append(batch.target)
        predicted.append(pricer.predict(batch.rows)[0])
    if not actual:
        return Evaluation(metrics=None, rows_seen=0)
    fresh = ~np.isin(np.concatenate(fingerprints), seen)
    metrics = measure(np.concatenate(actual)[fresh], np.concatenate(predicted)[fresh])
    return Evaluation(metrics=metrics, rows_seen=np.count_nonzero(~fresh))
