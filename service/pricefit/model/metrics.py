"""How good predictions were."""

import numpy as np

from pricefit.model.fields import Floats
from pricefit.schemas.models import ClassMetrics, Metrics, PriceMetrics


def measure(actual: Floats, predicted: Floats) -> Metrics | None:
    """`predicted` holds (n,) prices or (n, classes) probabilities. None if there is nothing to measure."""
    if not len(actual) or not np.all(np.abs(predicted) < 1e150):
        return None
    return _price_metrics(actual, predicted) if predicted.ndim == 1 else _class_metrics(actual, predicted)


def _price_metrics(price: Floats, estimate: Floats) -> PriceMetrics:
    error = estimate - price
    mse = np.mean(error**2)
    r2 = 1 - mse / price.var() if np.ptp(price) > 0 else None
    return PriceMetrics(rows=len(price), rmse=np.sqrt(mse), mae=np.abs(error).mean(), r2=r2)


def _class_metrics(codes: Floats, shares: Floats) -> ClassMetrics:
    """A negative code is a class that the model never saw, and so gave no chance."""
    actual = codes.astype(int)
    chance = np.where(actual >= 0, shares[np.arange(len(actual)), actual.clip(0)], 0)
    return ClassMetrics(
        rows=len(actual),
        accuracy=np.mean(shares.argmax(axis=1) == actual),
        log_loss=-np.log(chance.clip(np.finfo(float).eps)).mean(),
        auc=_auc(shares[actual == 1, 1], shares[actual == 0, 1]) if shares.shape[1] == 2 else None,
    )


def _auc(positives: Floats, negatives: Floats) -> float | None:
    """The chance that a positive outscores a negative, with ties counting half."""
    if not len(positives) or not len(negatives):
        return None
    ranked = np.sort(negatives)
    beaten = np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")
    return float(beaten.mean() / 2 / len(negatives))
