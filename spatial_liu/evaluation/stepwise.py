"""Stepwise selection of terms by AIC or BIC, for a batch of responses at once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..families.problem import Refittable, Stepper
from ..inputs.design import Design
from ..inputs.terms import resolve_terms
from ..numerics.batch import Array
from ..numerics.criteria import price
from ..options import Criterion, Direction, Names, one_of
from ..results.selection import Selection
from .runner import CHUNK_NUMBERS, one_blas_thread

Terms = frozenset[str]


def groups_of(rows: Array) -> list[Array]:
    """The positions of each set of equal rows."""
    labels = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


class _Refitting:
    """A Stepper for any family: it fits every candidate."""

    def __init__(self, problem: Refittable, responses: int) -> None:
        self.problem, self.responses = problem, np.arange(responses)
        self.inside = np.ones((responses, len(problem.slopes)), dtype=bool)

    def _logliks(self, members: Array, masks: Array) -> Array:
        """(members, masks). Models of one size are fitted as one batch."""
        problem, sizes = self.problem.some(self.responses[members]), masks.sum(axis=1)
        identity, values = np.eye(masks.shape[1]), np.full((len(masks), len(members)), -np.inf)
        for size in np.unique(sizes[sizes > 0]):
            alike = np.flatnonzero(sizes == size)
            batches = min(-(-len(alike) * problem.working_size // CHUNK_NUMBERS), len(alike))
            for batch in np.array_split(alike, batches):
                null = np.array([identity[:, mask] for mask in masks[batch]])
                values[batch] = problem.restricted(null, np.zeros(len(identity))).fit().loglik
        return values.T

    def current(self) -> Array:
        """While all responses have the same model."""
        return self._logliks(np.arange(len(self.inside)), self.inside[:1])[:, 0]

    def neighbours(self, terms: Sequence[Sequence[int]], allowed: Array) -> Array:
        values = np.full(allowed.shape, -np.inf)
        toggles = _membership(terms, self.inside.shape[1])
        for members in groups_of(self.inside):
            moves = np.flatnonzero(allowed[members[0]])
            masks = self.inside[members[0]] ^ toggles[moves]
            values[np.ix_(members, moves)] = self._logliks(members, masks)
        return values

    def keep(self, responses: Array) -> None:
        self.responses, self.inside = self.responses[responses], self.inside[responses]

    def toggle(self, columns: Array) -> None:
        self.inside ^= columns


def _membership(terms: Iterable[Sequence[int]], columns: int) -> Array:
    return np.array([np.isin(np.arange(columns), own) for own in terms], bool).reshape(-1, columns)


@dataclass(frozen=True)
class Search:
    """Backward and both-ways searches start from every term, a forward one from the forced."""

    criterion: str
    direction: str
    terms: Mapping[str, tuple[int, ...]]
    requires: Mapping[str, Terms]  # an interaction stays only with the terms that it contains
    forced: Terms
    columns: int

    @classmethod
    def of(cls, design: Design, criterion: str, direction: str, keep: Names | None) -> "Search":
        return cls(
            one_of("select", criterion, Criterion),
            one_of("direction", direction, Direction),
            design.terms,
            design.requires,
            frozenset(() if keep is None else resolve_terms(keep, design)),
            len(design.names),
        )

    def kept(self, model: Terms) -> Array:
        kept = np.ones(self.columns, dtype=bool)
        kept[[j for term in self.terms.keys() - model for j in self.terms[term]]] = False
        return kept

    def _marks(self, model: Terms) -> Array:
        return np.array([term in model for term in self.terms], dtype=bool)

    def select(self, problem: Refittable, progress: bool = False) -> Selection:
        """For one response, with the steps taken."""
        names = np.array(list(self.terms), dtype=object)
        steps = self._steps(problem, 1, progress)
        path = [(frozenset(names[models[0]]), float(values[0])) for models, values in steps]
        # A family's own stepper may interpolate, so the choice gets a fit of its own.
        exact = _Refitting(problem.configured("ml", repeated=True), 1)
        exact.toggle(~self.kept(path[-1][0])[None])
        path[-1] = path[-1][0], self._criteria(problem, exact.current(), exact.inside.sum()).item()
        return Selection(self.criterion, self.direction, tuple(self.terms), tuple(path))

    def choices(self, problem: Refittable, responses: int) -> Array:
        """(responses, p): the columns that each keeps."""
        models = self._steps(problem, responses, False)[-1][0]
        return ~(~models @ _membership(self.terms.values(), self.columns))

    def _criteria(self, problem: Refittable, loglik: Array, sizes: Array) -> Array:
        cost = price(self.criterion, problem.n) * (sizes + len(problem.other_parameters))
        return np.where(sizes > 0, cost - 2 * loglik, np.inf)

    def _steps(self, problem: Refittable, count: int, progress: bool) -> list[tuple[Array, Array]]:
        """After each step, every response's terms (count, T) and criterion."""
        from tqdm.auto import tqdm

        problem, terms = problem.configured("ml", repeated=True), list(self.terms.values())
        toggles = _membership(terms, self.columns)
        requires = np.array([self._marks(self.requires[term]) for term in self.terms], dtype=bool)
        forced, requires = self._marks(self.forced), requires.reshape(len(terms), len(terms))
        start = forced | forced @ requires | (self.direction != "forward")
        left_out, fall = ~start @ toggles, price(self.criterion, problem.n) * self.columns / 2
        adding = self.direction != "backward"
        stepper: Stepper = problem.stepper(~left_out, fall, adding) or _Refitting(problem, count)
        stepper.toggle(np.tile(left_out, (count, 1)))

        models, moving = np.tile(start, (count, 1)), np.arange(count)
        values = self._criteria(problem, stepper.current(), (~left_out).sum())
        steps = [(models.copy(), values.copy())]
        bar = tqdm(total=len(terms), desc="selection", disable=not progress, leave=False)
        # A step's products are too small to gain from threads.
        with bar, one_blas_thread():
            while len(moving) and terms:
                inside = models[moving]
                drops = inside & ~forced & ~(inside @ requires) & (self.direction != "forward")
                adds = ~inside & ~(~inside @ requires.T) & adding
                change = np.where(inside, -1, 1) * toggles.sum(axis=1)
                sizes = (~(~inside @ toggles)).sum(axis=1, keepdims=True) + change
                found = self._criteria(problem, stepper.neighbours(terms, drops | adds), sizes)
                found = np.where((drops | adds) & ~np.isnan(found), found, np.inf)
                better = found.min(axis=1) < values[moving] - 1e-9
                moving, move = moving[better], found.argmin(axis=1)[better]
                if len(moving):
                    stepper.keep(better)
                    stepper.toggle(toggles[move])
                    models[moving, move] ^= True
                    values[moving] = found.min(axis=1)[better]
                    steps.append((models.copy(), values.copy()))
                    bar.update()
        return steps
