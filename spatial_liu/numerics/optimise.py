"""The global maximum of a profile likelihood in rho, and its likelihood interval.

The likelihood is ``data(rho, members) + weight * log|I - rho W|``. A scan finds every peak, and
Newton's method in t climbs all that could be the highest, across the whole batch at once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from .anchors import AnchoredLogDet, NearRoughEnd
from .batch import EVERY, Array, Members
from .interval import REACH, Interval
from .logdet import BOTH_ENDS, LogDet

_HALF_GRID = np.r_[0.5:6.1:0.5, 7:11, 12, 14, 16, 18, REACH]
GRID = np.r_[-_HALF_GRID[::-1], 0, _HALF_GRID]
STEP = 1e-3  # of the finite differences
RESOLVED = 9.0  # beyond this t the guess cannot tell a peak from a plateau
PLATEAU = 12.0  # beyond this t a peak must beat the end by more than rounding
ENDING = np.array([16, REACH])
ROUNDING = 1e-5
MAX_ANCHORS = 30
NARROW = 0.25  # a standard error of t

Curve = Callable[[Array], Array]


@dataclass(frozen=True)
class Likelihood:
    data: Callable[[Array, Members], Array]  # rho (D, R, G) to values of that shape
    weight: float
    logdet: LogDet

    def __call__(self, rho: Array, logdet: Curve, members: Members = EVERY) -> Array:
        return self.data(rho, members) + self.weight * logdet(rho)


@dataclass(frozen=True)
class Peak:
    """Arrays are (D, R). ``anchors`` and ``exact_ends`` let a related fit reuse this one's work."""

    rho: Array
    value: Array
    curvature: Array  # minus the second derivative in rho
    at_bound: Array
    interval: Interval  # of the search, which is exact only at ``exact_ends``
    exact_ends: frozenset[int]
    anchors: tuple[float, ...]

    @property
    def is_narrow(self) -> bool:
        """Whether all the likely rho are close enough to the peak for its anchors to serve."""
        return self.error_in_t < NARROW

    @property
    def scan(self) -> Array:
        """Where to look for a related fit's peak: if these are sharp, only sparsely elsewhere."""
        t = self.interval.t(self.rho).reshape(-1, 1)
        if (self.curvature.reshape(-1, 1) * self.interval.slope(t) ** 2 < NARROW**-2).any():
            return GRID
        return GRID[(np.abs(GRID - t) < 1).any(axis=0) | (np.arange(len(GRID)) % 10 == 0)]

    @property
    def error_in_t(self) -> float:
        """For one fit; infinite where the likelihood is not curved."""
        slope = float(self.interval.slope(self.interval.t(self.rho.item())))
        curved = self.curvature.item() > 0 and not self.at_bound.item()
        return self.curvature.item() ** -0.5 / slope if curved else np.inf


def maximise(
    likelihood: Likelihood, *, repeated: bool, multimodal: bool, tabulated: bool, after: Peak | None
) -> Peak:
    """``repeated`` fits share the graph's table, on which a ``multimodal`` one is also scanned.

    If the data's part is ``tabulated``, it exists on the exact interval only.
    """
    logdet = likelihood.logdet
    if multimodal or logdet.spectrum is not None:
        return _Search(likelihood, logdet.interval(), None).on_table()
    if repeated:
        grid = GRID if after is None else after.scan
        return _Search(likelihood, logdet.interval(), logdet.guess(BOTH_ENDS), grid).on_table()
    anchors, exact_ends = (
        ((), frozenset[int]()) if after is None else (after.anchors, after.exact_ends)
    )
    exact_ends = BOTH_ENDS if tabulated else exact_ends
    while True:
        anchored = AnchoredLogDet(logdet, exact_ends | logdet.known_ends, anchors)
        try:
            return _Search(likelihood, anchored.interval, anchored.guess).on_anchors(anchored)
        except NearRoughEnd as near:
            anchors, exact_ends = tuple(anchored.anchors), exact_ends | {near.end}


class _Search:
    """The candidate peaks of a batch, as flat arrays. Without a guess, the scan is exact."""

    def __init__(
        self, likelihood: Likelihood, interval: Interval, guess: Curve | None, grid: Array = GRID
    ) -> None:
        self.likelihood, self.interval = likelihood, interval
        logdet = likelihood.logdet
        values = likelihood(interval.rho(grid)[None, None], guess or logdet.table)
        self.shape = values.shape[:2]
        values = np.nan_to_num(values.reshape(-1, len(grid)), nan=-1e300)
        rises = values[:, 1:] > values[:, :-1]
        edge = np.ones((len(values), 1), dtype=bool)
        member, at = np.nonzero(np.hstack([edge, rises]) & np.hstack([~rises, edge]))

        before, after = np.maximum(at - 1, 0), np.minimum(at + 1, len(grid) - 1)
        height = values[member, at]
        left, right = height - values[member, before], height - values[member, after]
        margin = 0 if guess is None else np.sqrt(logdet.n) if logdet.symmetric else logdet.n / 20
        hopeful = height + (left + right) / 2 + margin >= values.max(axis=1)[member]
        back, ahead = grid[at] - grid[before], grid[after] - grid[at]
        vertex = (left * ahead**2 - right * back**2) / (2 * (left * ahead + right * back) + 1e-300)

        self.member, self.t = member[hopeful], (grid[at] + vertex)[hopeful]
        self.low, self.high = grid[before][hopeful], grid[after][hopeful]
        if guess is not None:
            self.t = self.t.clip(-RESOLVED, RESOLVED)
            self.low[:], self.high[:] = -REACH, REACH
        self.value, self.curvature = np.empty((2, len(self.t)))

    def on_table(self) -> Peak:
        self._climb(np.arange(len(self.t)), self.likelihood.logdet.table)
        return self._highest(self.likelihood.logdet.table, (), BOTH_ENDS)

    def on_anchors(self, anchored: AnchoredLogDet) -> Peak:
        for row in range(len(self.t)):
            self._settle(row, anchored)
        return self._highest(anchored.logdet.exactly, tuple(anchored.anchors), anchored.exact_ends)

    def _settle(self, row: int, anchored: AnchoredLogDet) -> None:
        """Climb, factorise where the climb ends, and climb again until nothing is in doubt."""
        t = self.t[row]
        if not (np.abs(self.interval.t(np.array(anchored.anchors)) - t) < 0.5).any():
            if abs(t) < RESOLVED - 2:
                self.low[row], self.high[row] = t - 0.5, t + 0.5
                self._climb(np.array([row]), anchored.guess)
            anchored.add(t := self.t[row])
        for _ in range(MAX_ANCHORS):
            anchored.focus(t)
            self.low[row], self.high[row] = max(t - 2, -REACH), min(t + 2, REACH)
            self._climb(np.array([row]), anchored)
            t = self.t[row]
            if anchored.surrounds(t) or self._is_certain(row, *anchored.error_bounds(t)):
                return
            anchored.add(t)
            if abs(t) > RESOLVED + 1 and self._rises_to_the_end(row, anchored):
                self.t[row], self.curvature[row], self.value[row] = np.sign(t) * REACH, 0, -np.inf
                return
        if anchored.exact_ends != BOTH_ENDS:
            raise NearRoughEnd(min(BOTH_ENDS - anchored.exact_ends))
        # So flat a likelihood hides its slope in the rounding errors of close anchors.
        self.low[row], self.high[row] = -REACH, REACH
        self._climb(np.array([row]), anchored.logdet.table)

    def _rises_to_the_end(self, row: int, anchored: AnchoredLogDet) -> bool:
        """Far out, the likelihood is linear in rho, so two exact values tell its last slope."""
        side, tried = np.sign(self.t[row]), self.interval.t(np.array(anchored.anchors))
        rho = np.r_[np.array(anchored.anchors)[side * tried > 0], self.interval.rho(side * ENDING)]
        values = self._at(np.array([row]), rho[None], anchored.logdet.exactly)[0]
        return bool(values[-1] + ROUNDING >= values.max())

    def _is_certain(self, row: int, value_error: float, slope_error: float) -> bool:
        weight, t = self.likelihood.weight, self.t[row]
        shift = weight * slope_error / max(self.curvature[row], 1e-12)
        # Factorising a small graph costs little, so there we go on to rounding error.
        allowed = 1e-9 if self.likelihood.logdet.n < 2_000 else 4e-7
        return bool(
            shift * self.interval.slope(t) < allowed * self.interval.high
            and shift < 1e-3
            and weight * value_error < 3e-5
        )

    def _at(self, rows: Array, rho: Array, logdet: Curve) -> Array:
        design, response = np.divmod(self.member[rows], self.shape[1])
        members = Members(design if self.shape[0] > 1 else None, response)
        return self.likelihood(members.with_batch_axes(rho), logdet, members).reshape(rho.shape)

    def _climb(self, rows: Array, logdet: Curve) -> None:
        """Newton's method, bisecting whenever a step leaves what the slopes have bracketed."""
        floor, ceiling = np.full((2, len(self.t)), [[-np.inf], [np.inf]])
        for _ in range(60):
            t = self.t[rows]
            # Toward the ends rounding errors grow, and the same step in t is a smaller one in rho.
            h = STEP * np.exp((np.abs(t) - 6) / 1.5).clip(1, 20)
            before, here, after = self._at(
                rows, self.interval.rho(np.stack([t - h, t, t + h], 1)), logdet
            ).T
            slope, curvature = (after - before) / (2 * h), (2 * here - before - after) / h**2
            floor[rows] = low = np.where(slope > 0, t, floor[rows])
            ceiling[rows] = high = np.where(slope < 0, t, ceiling[rows])
            step = slope / np.maximum(curvature, np.abs(slope) + 1e-300)
            target = (t + step).clip(self.low[rows], self.high[rows])
            overshot = (target != t) & ((target <= low) | (target >= high))
            target[overshot] = (low[overshot] + high[overshot]) / 2
            step = target - t
            self.t[rows], self.curvature[rows] = target, curvature
            self.value[rows] = here + step * (slope - curvature * step / 2)
            rows = rows[np.abs(step) > 2e-5]
            if not len(rows):
                return

    def _highest(
        self, exact: Curve, anchors: tuple[float, ...], exact_ends: frozenset[int]
    ) -> Peak:
        far = np.flatnonzero(np.abs(self.t) > PLATEAU)
        if len(far):
            end = np.sign(self.t[far]) * REACH
            value = self._at(far, self.interval.rho(end[:, None]), exact)[:, 0]
            wins = value + ROUNDING >= self.value[far]
            self.t[far[wins]], self.value[far[wins]] = end[wins], value[wins]
        order = np.lexsort((-self.value, self.member))
        best = order[np.flatnonzero(np.diff(self.member[order], prepend=-1))].reshape(self.shape)
        t = self.t[best]
        curvature = self.curvature[best] / self.interval.slope(t) ** 2
        at_bound = np.abs(t) >= REACH
        found = self.interval.rho(t), self.value[best], curvature, at_bound
        return Peak(*found, self.interval, exact_ends, anchors)


@dataclass(frozen=True)
class Profile:
    """One fit's profile likelihood of rho, by "ML" or "REML", with its peak."""

    likelihood: Likelihood
    peak: Peak
    method: str

    @property
    def rho(self) -> float:
        return self.peak.rho.item()

    @property
    def bounds(self) -> Interval:
        return self.likelihood.logdet.interval()

    def __call__(self, rho: Array) -> Array:
        return self.likelihood(rho[None, None], self.likelihood.logdet.table)[0, 0]

    def cutoff(self, alpha: float) -> float:
        """The log-likelihood at the ends of the interval."""
        return self.peak.value.item() - scipy.special.chdtri(1, alpha) / 2

    def interval(self, alpha: float) -> tuple[float, float]:
        return _likelihood_interval(self.likelihood, self.peak, self.cutoff(alpha))

    def ratio_at_zero(self) -> float:
        """The likelihood-ratio statistic of rho = 0."""
        at_zero = self.likelihood(np.zeros((1, 1, 1)), np.zeros_like).item()
        return max(2 * (self.peak.value.item() - at_zero), 0.0)


def _likelihood_interval(likelihood: Likelihood, peak: Peak, level: float) -> tuple[float, float]:
    """For one fit, the outermost rho at which the likelihood reaches ``level``.

    An end that the likelihood never falls to is the end of the interval of rho.
    """
    logdet, interval = likelihood.logdet, likelihood.logdet.interval()
    top = float(interval.t(peak.rho.item()))

    def crossing(path: Array, curve: Curve) -> float | None:
        """The last point of the path that is above the level, found by zooming in."""
        for zoom in range(7):
            inside = likelihood(interval.rho(path)[None, None], curve)[0, 0] >= level
            if inside[-1] and not zoom:
                return None
            last = np.flatnonzero(inside[:-1]).max(initial=0)
            path = np.linspace(path[last], path[last + 1], 17)
        return path[0]

    def limit(side: int) -> float | None:
        if logdet.spectrum is not None:
            return crossing(np.r_[top, side * GRID[side * top < GRID]], logdet.spectrum)
        # From the plateau, the way down starts where the likelihood begins to change.
        t = side * max(side * top, -RESOLVED)
        anchored = AnchoredLogDet(logdet, BOTH_ENDS, peak.anchors)
        if t != top or not peak.anchors:
            anchored.add(t)
        end = interval.rho(np.full((1, 1, 1), side * REACH))
        for _ in range(2 * MAX_ANCHORS):
            if side * t > RESOLVED - 2 and likelihood(end, logdet.exactly).item() >= level:
                return None
            anchored.focus(t)
            reach = np.clip(side * t + np.array([-2, -0.5, 0, 0.5, 2]), side * top, REACH)
            found = crossing(side * reach, anchored)
            if found is None and side * t >= REACH:
                return None
            t = side * reach[-1] if found is None else found
            if found is not None and (anchored.surrounds(t) or anchored.error_bounds(t)[0] < 1e-5):
                break
            anchored.add(t)
        return t

    low, high = limit(-1), limit(1)
    return (
        interval.low if low is None else float(interval.rho(low)),
        interval.high if high is None else float(interval.rho(high)),
    )


def logdet_near(logdet: LogDet, peak: Peak, rho: float) -> Curve:
    """log|I - rho W| within a few standard errors of rho, from a fit's anchors if they serve."""
    if peak.anchors and peak.is_narrow and rho == peak.rho.item():
        anchored = AnchoredLogDet(logdet, peak.exact_ends, peak.anchors)
        anchored.focus(float(peak.interval.t(rho)))
        return anchored
    return logdet.table
