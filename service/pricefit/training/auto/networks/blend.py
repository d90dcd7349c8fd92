"""The weighted mean of the line and the stacked model. The held-out rows decide the weights."""

from dataclasses import replace

import numpy as np

from pricefit.model.features.effects import Effect
from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.kernels import Kernel
from pricefit.model.features.splines import Splines
from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.training.problems import Fit, FittedModel, Problems
from pricefit.training.progress import Progress

USUAL_SHARE, PRIOR_ROWS = 0.35, 100
"""The stacked model's share is shrunk towards USUAL_SHARE, by a prior that counts as up to PRIOR_ROWS rows."""
LEAST_SHARE = 0.03
"""Below this, the networks are not worth their time in each prediction."""


def blended(problems: Problems, fit: Fit, progress: Progress) -> Fit:
    """Returns the fit blended with the stacked model, or unchanged if there is none or its share is too small."""
    if problems.stacked is None:
        return fit
    stacked, line = problems.stacked, fit.held_out_outputs
    actual = problems.link.outputs(problems.final.encoded.profile.target[problems.held_out])
    share = best_share(actual - line[:, 0], (stacked.held_out_outputs - line)[:, 0])
    if share < LEAST_SHARE:
        return fit
    outputs = line + share * (stacked.held_out_outputs - line)
    if len(actual):
        progress.note(validation_loss=float(np.mean((actual - outputs[:, 0]) ** 2)))
    return replace(fit, model=_mixed(fit.model, stacked.model, share), held_out_outputs=outputs, network_share=share)


def best_share(errors: Floats, differences: Floats) -> float:
    """Returns the share s in [0, 1] that minimises a pseudo-Huber loss of `errors` − s·`differences`, with a prior."""
    if not differences.any():
        return USUAL_SHARE
    fitted = 0.5
    for _ in range(4):
        left = errors - fitted * differences
        weights = (1 + (left / (3 * np.median(np.abs(left)) or 1)) ** 2) ** -0.5
        fitted = float((weights * errors) @ differences / ((weights * differences) @ differences))
    # The prior counts for less where the errors are small beside the differences, since each row then says more.
    prior_rows = PRIOR_ROWS * min(1, np.mean((errors - fitted * differences) ** 2) / np.mean(differences**2))
    return float(np.clip((len(errors) * fitted + prior_rows * USUAL_SHARE) / (len(errors) + prior_rows), 0, 1))


def _mixed(line: FittedModel, stacked: FittedModel, share: float) -> FittedModel:
    """Merges the two models into one, whose output is (1 − share)·line + share·stacked.

    Both have the additive blocks. The line adds kernels, and the stacked model adds effects and networks.
    """
    [splines], effects = line.encoder.blocks_of(Splines), len(stacked.encoder.blocks_of(Effect))
    kernels = {
        id(each): replace(each, projection=np.insert(each.projection, [splines.width] * effects, 0, axis=0))
        for each in line.encoder.blocks_of(Kernel)
    }
    encoder = FeatureEncoder.of(*stacked.encoder.blocks, *kernels.values())
    weights, bias = np.zeros((encoder.width, 1)), np.zeros(1)
    for (own, [layer]), part in ((line, 1 - share), (stacked, share)):
        bias += part * layer.bias
        for block in own.blocks:
            weights[encoder.columns_of(kernels.get(id(block), block))] += part * layer.weights[own.columns_of(block)]
    return FittedModel(encoder, [Layer(weights, bias)])
