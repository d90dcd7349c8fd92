"""Builds the graph from the version's own feature blocks, forward pass and ranges, with TensorFlow as their `xp`."""

import keyword
import re
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import tensorflow as tf

from pricefit.model.estimator import USUAL_INTERVAL, Estimator
from pricefit.model.features.calendar import YEAR
from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.fields import MISSING, UNSEEN, Field, Floats, Rows
from pricefit.model.forward import forward
from pricefit.model.saved import SavedVersion
from pricefit.training.export.strings import codes_of, days_of, reading_labels
from pricefit.training.runtime import TENSOR_OPS

NAN = np.float64(np.nan)


def write_saved_model(saved: SavedVersion, folder: Path) -> None:
    """Writes the version as a SavedModel, built as a graph: a `tf.function` would rename inputs like "Gr Liv Area"."""
    estimator, v1 = Estimator(saved.predictor(), saved.rows()), tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        inputs = {
            field.name: v1.placeholder(tf.float64 if field.reading.type == "number" else tf.string, [None])
            for field in estimator.predictor.fields.features
        }
        signature = v1.saved_model.predict_signature_def(_loadable(inputs), _outputs(estimator, inputs))
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session, [tf.saved_model.SERVING], {"serving_default": signature}, main_op=v1.tables_initializer()
        )
        builder.save()


def _loadable(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """Renames the inputs that `tf.saved_model.load` could not turn into Python parameters.

    It replaces a name's punctuation with "_", which is not always enough. So "m²" becomes "m2" here, and a keyword such
    as "class", or a name that would collide with another, gains a "_".
    """
    parameters, renamed = set[str](), {}
    for name, tensor in inputs.items():
        name = name if re.sub(r"\W", "_", f"_{name}").isidentifier() else unicodedata.normalize("NFKC", name)
        while keyword.iskeyword(parameter := re.sub(r"\W", "_", name)) or parameter in parameters:
            name += "_"
        parameters.add(parameter)
        renamed[name] = tensor
    return renamed


def _outputs(estimator: Estimator, inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """Returns the signature's outputs. They are NaN for a row that the service would price with a partial model."""
    predictor, fields, xp = (
        estimator.predictor,
        estimator.predictor.fields,
        SimpleNamespace(**vars(TENSOR_OPS), interp=_interp),
    )
    labels, count = [inputs[field.name] for field in fields.categorical], tf.shape(inputs[fields.names[0]])[0]
    numbers = [_numbers_of(field, inputs[field.name], field.name == fields.time) for field in fields.numeric]
    codes = [codes_of(field, own) for field, own in zip(fields.categorical, labels, strict=True)]
    rows = Rows(_matrix(numbers, count, tf.float64), _matrix(codes, count, tf.int64))
    encoder = FeatureEncoder(tuple(reading_labels(block, labels) for block in predictor.encoder.blocks))
    outputs = forward(predictor.served_layers, encoder.encode(rows, xp), xp)

    is_gap = tf.concat([tf.math.is_nan(rows.numbers), tf.equal(rows.codes, MISSING)], 1) & ~estimator.has_learned_gaps
    is_new = tf.equal(rows.codes, UNSEEN) & ~estimator.prices_new_levels[len(numbers) :]
    is_unknown = tf.reduce_any(tf.concat([is_gap, is_new], 1), axis=1)
    if fields.classes:
        logits = tf.pad(outputs, [(0, 0), (len(fields.classes) - outputs.shape[1], 0)])
        return {
            "value": tf.where(is_unknown, "", tf.gather(fields.classes, tf.argmax(logits, axis=1))),
            "probabilities": tf.where(is_unknown[:, None], NAN, tf.nn.softmax(logits)),
        }
    outputs, margins = outputs[:, 0], None
    low = high = outputs * NAN
    if estimator.ranges and (offsets := estimator.ranges.offsets(USUAL_INTERVAL)):
        if (time := fields.time_place) is not None:
            years = tf.maximum(numbers[time] - fields.numeric[time].usual_extremes[1], 0) / YEAR
            margins = estimator.market.margin(years, USUAL_INTERVAL)
        low, high = estimator.ends(outputs, *offsets.of(outputs, rows, xp), margins, xp)
    prices = {"value": predictor.link.prices(outputs, xp), "low": low, "high": high}
    return {name: tf.where(is_unknown, NAN, each) for name, each in prices.items()}


def _numbers_of(field: Field, values: tf.Tensor, is_time: bool) -> tf.Tensor:
    numbers = days_of(values) if field.reading.type == "date" else values
    return tf.where(tf.math.is_nan(numbers), np.float64(field.usual_extremes[1]), numbers) if is_time else numbers


def _matrix(columns: list[tf.Tensor], count: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    return tf.stack(columns, axis=1) if columns else tf.zeros([count, 0], dtype)


def _interp(x: tf.Tensor, knots: Floats, values: Floats) -> tf.Tensor:
    """`np.interp` for tensors: the first value, plus each segment's rise times the share of it that is below x."""
    fractions = tf.clip_by_value((x[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
    return tf.reduce_sum(fractions * np.diff(values), axis=1) + values[0]
