"""One set of weights to fit: its rows, its penalties and its coordinates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.schemas.jobs import JobOptions
from pricefit.training.data.encoded import EncodedTable
from pricefit.training.data.split import Parts
from pricefit.training.linalg.factor import Factor, factorise
from pricefit.training.linalg.monotone import held_to_directions
from pricefit.training.linalg.penalty import Penalty
from pricefit.training.linalg.scaling import Scaling, column_sizes, raw, whitened, z_scores
from pricefit.training.linalg.statistics import Statistics


@dataclass(frozen=True)
class Problem:
    """Minimise loss + Σ ridgeⱼ·wⱼ² + Σ lassoⱼ·|wⱼ| on the rows of `parts`."""

    encoded: EncodedTable
    parts: Parts
    options: JobOptions
    learned: Penalty | None = None
    """Penalties that `auto` chose. The user's l2 adds to them."""
    upper: Floats | None = None
    """The Cholesky factor of these rows' covariance plus `learned`, if `auto` has already computed it."""

    @property
    def others(self) -> Parts:
        """The parts that these weights do not see."""
        return tuple(part for part in self.encoded.split.everything if part not in self.parts)

    @property
    def width(self) -> int:
        return self.encoded.encoder.width

    @property
    def classes(self) -> list[str] | None:
        return self.encoded.profile.fields.classes

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.classes and len(self.classes) > 2 else 1

    @property
    def is_network(self) -> bool:
        return self.options.traits.is_network

    @property
    def is_least_squares(self) -> bool:
        return not (self.classes or self.is_network)

    @property
    def is_compressible(self) -> bool:
        """Whether a step can be taken from the statistics alone, at a cost that does not grow with the rows."""
        return self.is_least_squares and not self.options.batch_size

    @cached_property
    def statistics(self) -> Statistics:
        return self.statistics_of(self.parts)

    @cached_property
    def penalised(self) -> Statistics:
        return self.statistics.with_penalty(self.penalty)

    @cached_property
    def factor(self) -> Factor:
        if self.upper is not None and self.options.intercept and not self.options.l2:
            return Factor.of(self.statistics, np.arange(len(self.upper)), self.upper)
        is_plain = self.options.intercept and not (self.learned or self.options.l2)
        return factorise(self.statistics, self.penalty, self.encoded.encoder.is_reference & is_plain)

    @cached_property
    def sizes(self) -> Floats:
        """A penalty falls on each weight times its column's size, so that units of measure do not matter."""
        if self.options.scaling == "none":
            return np.ones(self.width)
        return column_sizes(self.statistics, self.encoded.encoder.is_sparse, self.learned)

    @cached_property
    def penalty(self) -> Penalty:
        """The l2 penalty: the user's, plus the one that `auto` chose."""
        ridge = (self.options.l2 or 0) * self.sizes**2
        return Penalty(ridge + self.learned.diagonal, self.learned.blocks) if self.learned else Penalty(ridge)

    @property
    def ridge(self) -> Floats:
        """Each weight's own penalty. Only whitened descent and the direct solver can take the penalty's blocks."""
        return self.penalty.diagonal

    @cached_property
    def lasso(self) -> Floats:
        unit = 1 if self.options.scaling == "none" else self.standard.unit
        return self.options.l1 * unit * self.sizes

    @cached_property
    def baseline(self) -> float:
        """The loss of the best constant."""
        if not self.classes:
            return float(self.statistics.spread[-1] ** 2)
        return float(-self.class_shares @ np.log(self.class_shares))

    @property
    def best_constant(self) -> Floats:
        """(outputs,): the mean price, or the classes' log-odds. Zero with no intercept."""
        if not self.classes:
            return self.statistics.mean[-1:]
        logs: Floats = np.log(self.class_shares) * self.options.intercept
        return logs[1:] - float(logs[0]) if self.outputs == 1 else logs - float(logs.mean())

    @cached_property
    def class_shares(self) -> Floats:
        """A class that is absent from these rows counts as half a row, so that its log-odds are finite."""
        codes = self.encoded.target[self.encoded.split.rows_in(self.parts)].astype(int)
        counts = np.bincount(codes, minlength=len(self.classes or ())).clip(0.5)
        shares: Floats = counts / counts.sum()
        return shares

    @cached_property
    def standard(self) -> Scaling:
        return self._with_target(z_scores(self.statistics, self.encoded.encoder.is_sparse, self.learned))

    @cached_property
    def whitened(self) -> Scaling:
        return self._with_target(whitened(self.statistics, self.factor, as_operator=self.learned is not None))

    @cached_property
    def scaling(self) -> Scaling:
        """The scaling of the inputs that gradient descent works in."""
        if self.options.scaling == "none":
            return raw(self.width)
        is_whitened = may_whiten(self.options) and not (self.classes and self.options.l2)
        return self.whitened if is_whitened else self.standard

    def total_penalty(self, layer: Layer) -> float:
        return self.penalty.value(layer.weights) + float(np.sum(self.lasso @ np.abs(layer.weights)))

    def labels(self, target: Floats) -> Floats:
        """(n, outputs): the target itself, or one-hot rows for more than two classes."""
        return target[:, None] if self.outputs == 1 else np.eye(self.outputs)[target.astype(int)]

    def constrained(self, layers: list[Layer]) -> list[Layer]:
        """The nearest weights that obey the options `increasing` and `decreasing`."""
        fields = self.encoded.profile.fields
        if not fields.directions:
            return layers
        [(free, bias)], signs = layers, fields.signs[: len(fields.numeric)]
        held = held_to_directions(free[:, 0], self.encoded.encoder, signs, self.factor.kept, self.factor.upper)[:, None]
        return [Layer(held, bias + self.statistics.mean[:-1] @ (free - held))]

    def statistics_of(self, parts: Parts) -> Statistics:
        statistics = self.encoded.statistics(parts)
        return statistics if self.options.intercept else statistics.about_zero()

    def _with_target(self, inputs: Scaling) -> Scaling:
        if self.classes:
            return inputs
        return inputs._replace(origin=float(self.statistics.mean[-1]), unit=float(self.statistics.spread[-1]) or 1)


def may_whiten(options: JobOptions) -> bool:
    """Whitening mixes the columns, which suits only smooth, full-batch runs."""
    return options.scaling == "auto" and not (options.l1 or options.batch_size or options.traits.is_network)
