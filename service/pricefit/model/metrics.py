"""Accuracy metrics for predicted prices and classes."""

import numpy as np

from pricefit.model.fields import Flags, Floats
from pricefit.schemas.models import ClassMetrics, Metrics, PriceMetrics


def measure(actual: Floats, predicted: Floats, constant: float, covered: Flags | None = None) -> Metrics | None:
    """Returns the metrics, or None if there are no rows or a prediction is NaN or huge.

    `predicted` holds (n,) prices or (n, classes) probabilities. `constant` is the baseline's prediction for every row,
    and `covered` says which prices were inside their 90% ranges.
    """
    if not len(actual) or not np.all(np.abs(predicted) < 1e150):
        return None
    return (
        _price_metrics(actual, predicted, constant, covered)
        if predicted.ndim == 1
        else _class_metrics(actual, predicted)
    )


def chances(codes: Floats, shares: Floats) -> Floats:
    """Returns the probability predicted for each row's true class. A negative code is a class the model never saw."""
    actual = codes.astype(int)
    return np.where(actual >= 0, shares[np.arange(len(actual)), actual.clip(0)], 0).clip(np.finfo(float).eps)


def _price_metrics(price: Floats, estimate: Floats, constant: float, covered: Flags | None) -> PriceMetrics:
    error = estimate - price
    mse = np.mean(error**2)
    return PriceMetrics(
        rows=len(price),
        rmse=np.sqrt(mse),
        mae=np.abs(error).mean(),
        r2=1 - mse / price.var() if np.ptp(price) > 0 else None,
        baseline_rmse=np.sqrt(np.mean((price - constant) ** 2)),
        coverage=None if covered is None else covered.mean(),
        **_ratio_statistics(price[price > 0], estimate[price > 0]),
    )


def _ratio_statistics(price: Floats, estimate: Floats) -> dict[str, float]:
    """Returns the statistics of a valuer's ratio study, for positive prices. `PriceMetrics` has the formulas."""
    if not len(price):
        return {}
    with np.errstate(all="ignore"):
        ratio = estimate / price
        median = np.median(ratio)
        value = np.log2((estimate / median + price) / 2)
        deviation, value = (ratio / median - 1)[np.isfinite(value)], value[np.isfinite(value)]
        value -= value.sum() / len(value) if len(value) else 0
        statistics = {
            "mdape": np.median(np.abs(ratio - 1)),
            "within_10_percent": np.mean(np.abs(ratio - 1) <= 0.1 + 1e-12),
            "median_ratio": median,
            "cod": 100 * np.abs(ratio - median).mean() / median,
            "prd": ratio.mean() / (estimate.sum() / price.sum()),
            "prb": value @ deviation / (value @ value),
        }
    return {name: float(each) for name, each in statistics.items() if np.isfinite(each)}


def _class_metrics(actual: Floats, shares: Floats) -> ClassMetrics:
    return ClassMetrics(
        rows=len(actual),
        accuracy=np.mean(shares.argmax(axis=1) == actual),
        log_loss=-np.log(chances(actual, shares)).mean(),
        auc=_auc(shares[actual == 1, 1], shares[actual == 0, 1]) if shares.shape[1] == 2 else None,
    )


def _auc(positives: Floats, negatives: Floats) -> float | None:
    """Returns the probability that a positive outscores a negative, with ties counting half."""
    if not len(positives) or not len(negatives):
        return None
    ranked = np.sort(negatives)
    beaten = np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")
    return float(beaten.mean() / 2 / len(negatives))
