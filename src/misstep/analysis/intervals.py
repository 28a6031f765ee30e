"""Computes intervals and p-values from the totals of clusters, even of a few. No resampling is used."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile

import numpy as np
from scipy import special

from misstep.analysis.clusters import ClusterTotals
from misstep.analysis.looks import ALPHA, level, looks, over_all_looks
from misstep.analysis.table import Floats

POWER = 0.8
_MOST_CLUSTERS = 10**7
_MOST_LOG_REACH = 100  # keeps exp() finite
# Sums of floats that should be equal differ by less than this share of their size.
_ROUNDING = 1e-12


def jackknife_variance(left_out: Floats) -> float:
    spread = left_out - left_out.sum() / len(left_out)
    return float((spread * spread).sum() / len(left_out) * (len(left_out) - 1))


def _t(freedom: float, alpha: float) -> float:
    return float(special.stdtrit(freedom, 1 - alpha / 2))


def _upper_share(share: float, variance: float, event_size: float, stretch: float, alpha: float) -> float:
    """A share's upper bound, allowing for one more event. Independent trials give about Clopper-Pearson."""
    if share > 1 - _ROUNDING:
        return 1.0
    extra = event_size / (1 + event_size)
    mean = share + extra * (1 - share)
    spread = stretch * (variance * (1 - extra) ** 2 + (extra * (1 - share)) ** 2) / (1 + extra)
    size = mean * (1 - mean) / spread - 1
    return max(share, float(special.betaincinv(mean * size, (1 - mean) * size, 1 - alpha / 2))) if size > 0 else 1.0


def interval(totals: ClusterTotals) -> tuple[float | None, float | None]:
    """The 95% interval of one value. With one cluster it is the metric's whole range, or None if unbounded."""
    value, ceiling, alpha = totals.value, totals.ceiling, level(ALPHA, totals.draws)
    if not (freedom := totals.freedom):
        return (0.0, ceiling) if math.isfinite(ceiling) else (None, None)
    variance = jackknife_variance(totals.left_out[totals.weight > 0])
    if not math.isfinite(ceiling):
        # Steps, tokens and cost are positive and skewed, so the interval is made on the log scale.
        reach = _t(freedom, alpha) * max(math.sqrt(variance), totals.event_size)
        if totals.least < 0 or value <= 0:
            return max(totals.least, value - reach), min(totals.most, value + reach)
        factor = math.exp(min(reach / value, _MOST_LOG_REACH))
        return value / factor, max(value, min(totals.most, value * factor))
    stretch = (_t(freedom, alpha) / special.ndtri(1 - alpha / 2)) ** 2
    share, variance = value / ceiling, variance / ceiling**2
    # Errors come in bursts. As in Korn and Graubard's interval, an event is as large as the spread implies.
    event_size = max(totals.event_size, variance / (share * (1 - share)) if _ROUNDING < share < 1 - _ROUNDING else 0)
    return (
        min(value, ceiling * (1 - _upper_share(1 - share, variance, event_size, stretch, alpha))),
        max(value, ceiling * _upper_share(share, variance, event_size, stretch, alpha)),
    )


@dataclass
class Contrast:
    """A difference between two values, with its variance. Its interval is clipped at plus and minus the `ceiling`."""

    value: float
    variance: float
    least_variance: float
    freedom: float
    clusters: int
    ceiling: float
    draws: int | None = None

    @property
    def error(self) -> float:
        return math.sqrt(max(self.variance, self.least_variance))

    def interval(self, alpha: float = ALPHA) -> tuple[float | None, float | None]:
        if not self.freedom:
            return (-self.ceiling, self.ceiling) if math.isfinite(self.ceiling) else (None, None)
        reach = _t(self.freedom, level(alpha, self.draws)) * self.error
        return max(self.value - reach, -self.ceiling), min(self.value + reach, self.ceiling)

    @cached_property
    def p_value(self) -> float:
        if not (self.freedom and self.value):
            return 1.0
        one_look = 2 * special.stdtr(self.freedom, -abs(self.value) / self.error) if self.error else 0
        return over_all_looks(float(one_look), self.draws)

    def growth_needed(self, gap: float, alpha: float, power: float = POWER) -> float | None:
        """How many times as many clusters would show a true gap of this size, or None if too many."""
        if not self.freedom or gap <= 0:
            return None
        growth, errors_needed = _growths(self.clusters, round(self.freedom, 1), alpha, power, self.draws)
        error = np.sqrt(np.maximum(self.variance / growth, self.least_variance / growth**2))
        enough = (errors_needed * error <= gap) & (growth > 1)
        return float(growth[enough][0]) if enough.any() else None


@lru_cache(maxsize=1024)
def _growths(clusters: int, freedom: float, alpha: float, power: float, draws: int | None) -> tuple[Floats, Floats]:
    """Lists sizes of run, as multiples of this one, with the standard errors that a gap needs to show in each."""
    if draws is None:
        growth, levels = np.unique(np.geomspace(2, _MOST_CLUSTERS, 400).round()) / clusters, np.array(alpha)
    else:
        sizes = list(takewhile(lambda size: size <= _MOST_CLUSTERS, looks()))
        growth, levels = np.array(sizes) / draws, np.array([level(alpha, size) for size in sizes])
    grown = np.maximum(1, (freedom + 1) * growth - 1)
    return growth, np.asarray(special.stdtrit(grown, 1 - levels / 2) + special.stdtrit(grown, power), dtype=float)


def contrast_of(first: ClusterTotals, second: ClusterTotals) -> Contrast:
    """Returns the first value minus the second. Every interval and p-value of a difference comes from here."""
    value = first.value - second.value
    if abs(value) <= _ROUNDING * abs(first.value):
        value = 0.0
    ceiling = max(first.ceiling, second.ceiling)
    present = (first.weight > 0) | (second.weight > 0)
    freedom = min(first.freedom, second.freedom)
    variance = jackknife_variance((first.left_out - second.left_out)[present]) if freedom else 0.0
    # Clusters that all agree do not prove that the next would: allow for one event each way.
    least = (first.event_size**2 + second.event_size**2) * (ceiling**2 if math.isfinite(ceiling) else 1)
    return Contrast(
        value, variance, least, freedom, int(present.sum()), min(ceiling, max(first.most, second.most)), first.draws
    )


def holm(p_values: list[float]) -> list[float]:
    """Holm's step-down correction, which holds however the tests depend on each other."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(p_value)) for p_value in adjusted]
