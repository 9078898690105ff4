"""One fit on a large graph: the Lanczos guess, corrected by a few exact factorisations."""

from math import factorial

import numpy as np

from .batch import Array
from .cholesky import NotPositiveDefinite
from .lanczos import match_traces, trace_errors
from .logdet import HIGH, LOW, LogDet, Spectrum

APART = 0.004  # in t; closer anchors would amplify rounding errors
NEAREST = 4
STRADDLE = 0.02  # in t; the furthest that a first anchor may be from the peak to be mirrored
RESOLVED_SHARE = 0.997  # of the bound; beyond it the guess has too few Lanczos steps
DEVIATIONS = 3.0  # of the probe's noise, in an error bound


class NearRoughEnd(Exception):
    """The search came close to an end of the interval that is only guessed."""

    def __init__(self, end: int) -> None:
        self.end = end


class AnchoredLogDet:
    """Exact at its anchors; near them, the guess plus a polynomial through the guess's errors."""

    def __init__(
        self, logdet: LogDet, exact_ends: frozenset[int], anchors: tuple[float, ...]
    ) -> None:
        self.logdet, self.exact_ends = logdet, exact_ends
        self.interval, self.guess = logdet.interval(exact_ends), logdet.guess(exact_ends)
        self.anchors = list(anchors)
        self.spectrum = self.guess  # as the anchors in focus have improved it
        self.known: Array | None = None  # the functions whose traces that has right

    def add(self, t: float) -> None:
        """Factorise at t, or as near to it as the other anchors allow."""
        taken = self.interval.t(np.array(self.anchors))
        if len(taken) == 1 and abs(t - taken[0]) < STRADDLE:
            t = 2 * t - taken[0]  # two anchors give the slope best halfway between them
        places = (t + APART * step for size in range(4 * NEAREST) for step in (-size, size))
        free = (place for place in places if (np.abs(taken - place) > 0.999 * APART).all())
        rho = float(self.interval.rho(next(free)))
        end, bound = (HIGH, self.interval.high) if rho > 0 else (LOW, self.interval.low)
        if end not in self.exact_ends and rho / bound > 0.97:
            raise NearRoughEnd(end)
        try:
            self.logdet.exact[rho]
        except NotPositiveDefinite:
            if end in self.exact_ends:
                raise
            raise NearRoughEnd(end) from None
        self.anchors.append(rho)

    def focus(self, t: float) -> None:
        """Fit the correction to the anchors that are nearest to t."""
        anchors = np.array(self.anchors)
        distances = np.abs(self.interval.t(anchors) - t)
        order = np.argsort(distances)[:NEAREST]
        anchors = anchors[order[distances[order] <= distances.min() + 3]]
        self.places, self.known = self.interval.t(anchors), None
        self.spectrum = self.guess
        if len(anchors) < NEAREST and self._is_resolved(anchors):
            self._learn_from(anchors)
        errors = self.logdet.exactly(anchors) - self.spectrum(anchors)
        for k in range(1, len(errors)):
            errors[k:] = np.diff(errors[k - 1 :]) / (self.places[k:] - self.places[:-k])
        self.differences = errors

    def _is_resolved(self, rho: Array) -> bool:
        """Whether the guess errs there by its probe's noise alone, whose size is known."""
        shares = rho / np.where(rho > 0, self.interval.high, self.interval.low)
        return self.logdet.symmetric and bool((shares < RESOLVED_SHARE).all())

    def _learn_from(self, anchors: Array) -> None:
        """Exact values are traces too, so they improve the guess's spectrum as its moments did."""
        values, weights = self.guess.values, self.guess.weights
        powers, traces = self.logdet.moments(values)
        self.known = np.c_[powers, np.log(np.abs(1 - np.outer(values, anchors)))]
        traces = np.r_[traces, self.logdet.exactly(anchors)]
        self.spectrum = Spectrum(values, match_traces(weights, self.known, traces))

    def __call__(self, rho: Array) -> Array:
        t, correction = self.interval.t(rho), 0.0
        for place, difference in zip(self.places[::-1], self.differences[::-1], strict=True):
            correction = correction * (t - place) + difference
        return self.spectrum(rho) + correction

    def error_bounds(self, t: float) -> tuple[float, float]:
        """Likely bounds on the error of the value and of its slope in t.

        With up to three anchors they come from the probe's noise. With more: the correction is
        analytic within pi of the real line, so its first derivative that we have not seen is
        about as large as those that we have.
        """
        count = len(self.places)
        if self.known is not None and self._is_resolved(rho := self.interval.rho(np.array([t]))):
            values, rest = self.guess.values, 1 - rho * self.guess.values
            wanted = np.c_[np.log(rest), self.interval.slope(t) * values / rest]
            return tuple(DEVIATIONS * trace_errors(self.spectrum.weights, self.known, wanted))
        if count < 3:
            return np.inf, np.inf
        seen = [abs(self.differences[k]) * factorial(k) for k in range(1, count)]
        next_difference = 2 * max(seen) / factorial(count)
        gaps = np.abs(t - self.places)
        slope = sum(np.delete(gaps, k).prod() for k in range(count))
        return next_difference * gaps.prod(), next_difference * slope

    def surrounds(self, t: float) -> bool:
        """Whether more anchors could tell nothing new about t."""
        return len(self.places) == NEAREST and np.abs(t - self.places).max() < NEAREST * APART
