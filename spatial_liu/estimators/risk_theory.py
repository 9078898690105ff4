"""Asymptotic bias and risk of the estimators, for b ~ N(beta, V) at fixed rho and d."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from ..families.known_covariance import KnownCovariance
from ..numerics.batch import Array, Memo, dot
from ..numerics.estimate import Projection
from .fits import Fits
from .protocol import Estimator, names_of
from .stein import WEIGHTS, Evidence, blend, removed_noise, weights

# These weights depend on the data through the statistic alone; the others need draws.
BY_FORMULA = ("full", "sub", "pretest", "stein", "positive")
DRAWS = 20_000
CALLED_DRAWS = 500  # at each anchor, for an estimator that must be called on each
ANCHOR_SPACING = 2.0  # in the root of Delta², where the draws have unit spread


def noncentral_rule(df: int, delta2: float, breaks: list[float]) -> tuple[Array, Array]:
    """Nodes and weights for means under chi²(df, delta2), of functions with kinks at ``breaks``.

    Gauss-Legendre in the square root, whose law has unit width however large delta2 is.
    """
    from scipy.stats import ncx2

    centre = np.sqrt(df + delta2)
    edges = np.unique(np.r_[centre + np.arange(-12, 13, 3), np.sqrt(breaks)].clip(0))
    points, masses = scipy.special.roots_legendre(24)
    half = np.diff(edges)[:, None] / 2
    roots = edges[:-1, None] + half * (points + 1)
    masses = (half * masses * roots * ncx2.pdf(roots**2, df, delta2)).ravel()
    return roots.ravel() ** 2, masses / masses.sum()


def stein_ratio(projection: Projection, loss: Array) -> float:
    """tr(P Xi) / lambda_max(P Xi). Stein dominance is proved if this is (q + 2) / 2 or more."""
    squares = (
        np.linalg.svd(np.sqrt(loss)[..., None] * projection.removed_cov_root, compute_uv=False) ** 2
    )
    return float(squares.sum() / squares.max()) if squares.any() else 0.0


@dataclass(frozen=True)
class Theory:
    """Beta runs from its projection on the restriction out through the projected estimate."""

    fits: Fits  # a batch of one
    estimators: tuple[Estimator, ...]
    full: Array  # (p, p), the Liu matrix F
    sub: Array  # G
    penalty: Array  # (p,), for the semiparametric weight
    loss: Array  # (p, p)

    @property
    def projection(self) -> Projection:
        return self.fits.projection

    @property
    def alpha(self) -> float:
        return self.fits.settings.alpha

    @property
    def q(self) -> int:
        return self.projection.restriction.q

    @cached_property
    def _parts(self) -> tuple[Array, Array, Array, Array]:
        """m; roots of the covariance that the restriction leaves and removes; a unit direction."""
        spread, onto = np.sqrt(self.projection.source.scale.item()), self.projection.estimate
        direction = self.projection.distance[0, 0]
        direction = direction if direction.any() else np.eye(self.q)[0]
        left, removed_root = (
            spread * onto.root[0, 0],
            spread * self.projection.removed_cov_root[0, 0],
        )
        return onto.coef[0, 0], left, removed_root, direction / np.linalg.norm(direction)

    def _evidence(self, statistic: Array, distance: Array | float = 0.0) -> Evidence:
        noise = removed_noise(self.projection, self.penalty).item()
        rejected = statistic > scipy.special.chdtri(self.q, self.alpha)
        return Evidence(self.q, statistic, rejected, noise, distance)

    def _inner(self, left: Array, right: Array) -> float:
        return float((left * (self.loss @ right)).sum())

    @cached_property
    def _traces(self) -> tuple[float, float, float, float, float]:
        _, left, removed_root, _ = self._parts
        root, kept, moved = (
            np.hstack([left, removed_root]),
            self.full @ left,
            (self.full - self.sub) @ left,
        )
        pairs = (
            (root, root),
            (kept, kept),
            (moved, kept),
            (moved, moved),
            (self.full @ removed_root,) * 2,
        )
        return tuple(self._inner(*pair) for pair in pairs)  # type: ignore[return-value]

    def at(self, delta2: float) -> tuple[Array, Array]:
        """Bias (E, p) and risk (E,)."""
        m, _, removed_root, direction = self._parts
        shift = removed_root @ direction * np.sqrt(delta2)
        bias, risk = self._by_formula(m, shift, delta2)
        errors = self._drawn_errors(m, shift, delta2)
        # The full estimator, whose risk is exact, is the draws' control variate.
        for name in WEIGHTS.keys() - BY_FORMULA:
            change = errors[name] - errors["full"]
            bias[name] = bias["full"] + change.mean(axis=0)
            gain = dot(change @ self.loss, errors[name] + errors["full"])
            risk[name] = risk["full"] + gain.mean()
        for estimator in self.estimators:
            if estimator.name not in ("ml", *WEIGHTS):
                bias[estimator.name], risk[estimator.name] = self._by_calling(
                    estimator, delta2**0.5
                )
        names = names_of(self.estimators)
        return np.array([bias[k] for k in names]), np.array([risk[k] for k in names])

    @cached_property
    def _white(self) -> tuple[Array, Array]:
        """Antithetic draws of exactly unit covariance, and their part along beta's path."""
        m, rng = self.fits.full.root.shape[-1], np.random.default_rng(0)
        half = np.linalg.qr(rng.standard_normal((max(CALLED_DRAWS // 2, m), m)))[0]
        white = np.vstack([half, -half]) * np.sqrt(len(half))
        return white, white @ self.projection.axes[0, 0] @ self._parts[3]

    def _truth(self, delta: float) -> Array:
        m, _, removed_root, direction = self._parts
        return m + removed_root @ direction * delta

    @cached_property
    def _called(self) -> Memo:
        return Memo(self._call)

    def _call(self, key: tuple[str, float]) -> Array:
        """A named estimator on the draws around an anchor, with the covariance known."""
        fits, (name, anchor) = self.fits, key
        noise = self._white[0] @ fits.full.root[0, 0].T * np.sqrt(fits.full.scale.item())
        drawn = Fits(
            KnownCovariance.like(fits.problem),
            replace(fits.full, coef=(self._truth(anchor) + noise)[None], peak=None),
            fits.restriction,
            replace(fits.settings, refit=False, test="wald"),
        )
        return self.estimators[names_of(self.estimators).index(name)](drawn)[0][0]

    def _by_calling(self, estimator: Estimator, delta: float) -> tuple[Array, float]:
        """Bias and risk, from the two nearest anchors' draws, reweighted."""
        (white, along), (below, part) = self._white, divmod(delta / ANCHOR_SPACING, 1)
        shares = np.array([1 - part, part][: 1 + (part > 0)])
        anchors = ANCHOR_SPACING * (below + np.arange(len(shares)))
        places = anchors[:, None] - delta + along
        drawn = np.exp(-((places[..., None] - anchors + delta) ** 2) / 2) @ shares
        weights = shares[:, None] * np.exp(-(places**2) / 2) / drawn
        beta = self._truth(delta)
        own = np.array([self._called[estimator.name, x] for x in anchors.tolist()]) - beta
        # Its linear part has an exact risk, so only the rest is left to the draws.
        moves = np.outer(anchors - delta, along @ white / len(white))[:, None] + white
        slopes = np.tensordot(shares, white.T @ own, 1) / len(white)
        centre = shares @ (own - moves @ slopes).mean(axis=1)
        linear, weights = centre + moves @ slopes, weights / weights.sum()
        excess = (weights * dot((own - linear) @ self.loss, own + linear)).sum()
        risk = self._inner(centre, centre) + self._inner(slopes.T, slopes.T) + excess
        return centre + np.tensordot(weights, own - linear), risk

    def _by_formula(self, m: Array, shift: Array, delta2: float) -> tuple[dict, dict]:
        # Written around the full estimator's own bias a, so nothing large cancels as delta2 grows.
        a, u, v = self.full @ (m + shift) - m - shift, (self.full - self.sub) @ m, self.full @ shift
        whole, kept, moved_kept, moved, removed = self._traces
        breaks = [max(self.q - 2, 0), scipy.special.chdtri(self.q, self.alpha)]
        rules = [noncentral_rule(self.q + k, delta2, breaks) for k in (0, 2, 4)]
        bias, risk, inner = {"ml": 0 * m}, {"ml": whole}, self._inner
        for name in BY_FORMULA:
            phis = [(WEIGHTS[name](self._evidence(nodes)), masses) for nodes, masses in rules]
            (e0, s0), (e2, s2), (e4, s4) = ((phi @ w, phi**2 @ w) for phi, w in phis)
            bias[name] = a - e0 * u - e2 * v
            risk[name] = (
                kept + inner(a, a) + (1 - 2 * e2 + s2) * removed
                - 2 * e0 * (moved_kept + inner(u, a)) + s0 * (moved + inner(u, u))
                - 2 * e2 * inner(a, v) + 2 * (e0 - e2 + s2) * inner(u, v)
                + (2 * (e2 - e4) + s4) * inner(v, v)
            )  # fmt: skip
        # The mean of 1/L² is infinite for q < 5, and it counts unless F and G agree.
        if self.q in (3, 4) and moved + inner(u, u) > 1e-20 * whole:
            risk["stein"] = np.inf
        return bias, risk

    @cached_property
    def _draws(self) -> tuple[Array, Array, Array]:
        """Antithetic draws: the restricted estimator's error under F and G, and whitened Hb."""
        left, rng = self._parts[1], np.random.default_rng(0)
        half = rng.standard_normal((DRAWS // 2, left.shape[1] + self.q))
        draws = np.vstack([half, -half])
        noise = draws[:, self.q :] @ left.T
        return noise @ self.full.T, noise @ self.sub.T, draws[:, : self.q]

    def _drawn_errors(self, m: Array, shift: Array, delta2: float) -> dict[str, Array]:
        (under_full, under_sub, white), (_, _, removed_root, direction) = self._draws, self._parts
        white = white + direction * np.sqrt(delta2)
        gap = white @ removed_root.T
        phi = weights(self._evidence(dot(white, white), gap**2 @ self.penalty))
        full = under_full + gap @ self.full.T + (self.full @ m - m - shift)
        sub = under_sub + (self.sub @ m - m - shift)
        drawn = WEIGHTS.keys() - BY_FORMULA
        return {"full": full} | {name: blend(full, sub, phi[name][:, None]) for name in drawn}
