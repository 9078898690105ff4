"""A design from a formula and a data frame."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from spatial_liu.errors import InputError
from spatial_liu.inputs.arrays import check_size
from spatial_liu.inputs.columns import geometry_of, is_geometry, is_text, require_numbers
from spatial_liu.inputs.design import (
    INTERCEPT,
    MISSING_OPTIONS,
    Design,
    checked,
    observed_rows,
    row_values,
)
from spatial_liu.inputs.factors import Categories, Evaluated, columns_in, evaluate
from spatial_liu.inputs.ids import check_ids, locate
from spatial_liu.inputs.names import choose, find_column, first_line, folded, listed
from spatial_liu.inputs.response import code_response
from spatial_liu.inputs.spelling import readable, right_side, split_formula
from spatial_liu.limits import MAX_COLUMNS

# A term is the product of its factors, each a piece of Python code.
Term = tuple[str, ...]


@dataclass(frozen=True)
class FormulaEncoder:
    """A formula's covariates, with what they learnt from the data: levels, means, knots."""

    terms: tuple[Term, ...]
    offsets: tuple[str, ...]
    intercept: bool
    state: dict[str, Any] = field(default_factory=dict)
    levels: dict[str, pd.Index] = field(default_factory=dict)

    def __call__(self, new: Any) -> tuple[np.ndarray, np.ndarray | None, pd.Index]:
        """The design matrix, the formula's own offset and the index of new rows."""
        new = _as_frame(new)
        factors = self.factors(new, deepcopy(self.state))
        self.refuse_unseen(factors, new.index, "Remove those rows, or refit with such rows in.")
        return self.matrix(factors, len(new))[0], self.offset(factors), new.index

    def factors(self, data: pd.DataFrame, state: dict[str, Any]) -> dict[str, Evaluated]:
        """Evaluate every factor once."""
        codes = dict.fromkeys([*(code for term in self.terms for code in term), *self.offsets])
        return {code: evaluate(code, data, state) for code in codes}

    def offset(self, factors: Mapping[str, Evaluated]) -> np.ndarray | None:
        """The sum of the formula's offset(...) terms."""
        parts = [_numbers(code, factors[code].values) for code in self.offsets]
        return np.sum(parts, axis=0) if parts else None

    def refuse_unseen(self, factors: Mapping[str, Evaluated], ids: pd.Index, fix: str) -> None:
        """Refuse a level that no observed row had: it has no coefficient."""
        for code, levels in self.levels.items():
            labels = _labels(factors[code].values)
            unseen = (_level_numbers(labels, levels) < 0) & labels.notna().to_numpy()
            if unseen.any():
                raise InputError(
                    f"{readable(code)} has levels that no observed row has: "
                    f"{listed(labels[unseen].unique())}, at ids {listed(ids[unseen])}. {fix}"
                )

    def matrix(
        self, factors: Mapping[str, Evaluated], n: int
    ) -> tuple[np.ndarray, dict[Term, list[str]]]:
        """The design matrix, NaN where a factor is unusable, and each term's column names."""
        from formulaic import Formula, parser
        from formulaic.transforms import C

        context, blank = {}, {}
        for code in {code for term in self.terms for code in term}:
            values = factors[code].values
            if code in self.levels:
                numbers = _level_numbers(_labels(values), self.levels[code])
                labels = pd.Categorical.from_codes(np.maximum(numbers, 0), self.levels[code])
                coded = C(pd.Series(labels), getattr(values, "contrasts", None))
                context[readable(code)], blank[code] = coded, numbers < 0
            elif isinstance(values, pd.DataFrame):
                context[readable(code)] = dict(values.items())
            else:
                context[readable(code)] = _numbers(code, values)

        # The factors are evaluated already, so formulaic only looks them up, codes and multiplies.
        Factor, Product = parser.types.Factor, parser.types.Term
        products = {
            term: Product([Factor(readable(code), eval_method="lookup") for code in term])
            for term in self.terms
        }
        constant = [Product([Factor("1", eval_method="literal")])] * self.intercept
        try:
            with np.errstate(all="ignore"):
                # Sorted by degree, so that main effects are coded before their interactions.
                built = Formula([*constant, *products.values()]).get_model_matrix(
                    pd.DataFrame(index=pd.RangeIndex(n)),
                    context=context,
                    output="numpy",
                    na_action="ignore",
                )
        except Exception as error:  # Contrasts are the user's code, and may raise anything.
            raise InputError(f"Cannot code the formula's factors: {first_line(error)}.") from error

        spec = built.model_spec
        columns = {term: spec.term_indices[product] for term, product in products.items()}
        order = [0] * self.intercept + [j for term in self.terms for j in columns[term]]
        X = np.take(np.asarray(built, dtype=np.float64), order, axis=1)
        start = int(self.intercept)
        for term, indices in columns.items():
            for code in blank.keys() & term:
                X[blank[code], start : start + len(indices)] = np.nan
            start += len(indices)
        names = spec.column_names
        return np.ascontiguousarray(X), {
            t: [names[j] for j in js] for t, js in columns.items() if js
        }


def design_from_formula(
    formula: str,
    data: Any,
    *,
    id: Any = None,
    offset: Any = None,
    case_weights: Any = None,
    missing: str = "raise",
    binary: bool = False,
) -> Design:
    """Build a design from a formula. `offset` and `case_weights` are values or column names."""
    choose("missing", missing, MISSING_OPTIONS)
    if not isinstance(formula, str):
        raise InputError(
            f"The formula must be text such as 'y ~ a + b', not {type(formula).__name__}."
        )
    data = _as_frame(data)
    ids = _read_ids(data, id)
    reserved = [x for x in (offset, case_weights) if isinstance(x, str)]
    reserved = [find_column(x, data.columns, "The data frame") for x in reserved]
    response_code, encoder = _parse(formula, data, [*reserved, ids.name])

    response = _normalised(response_code)
    outcome = evaluate(response_code, data, {})
    if isinstance(outcome.values, pd.DataFrame):
        raise InputError(f"The response {response} must be one column.")
    y, levels = code_response(_original(outcome, response, data), response, binary=binary)
    factors = encoder.factors(data, encoder.state)
    faults = {f"the response {response}": outcome.unusable & ~outcome.absent}
    faults |= {readable(code): factor.unusable for code, factor in factors.items()}
    total = encoder.offset(factors)
    if offset is not None:
        given = row_values(offset, "offset", data, data.index)
        faults["the offset"] = ~np.isfinite(given)
        total = given if total is None else total + given
    if case_weights is not None:
        case_weights = row_values(case_weights, "case_weights", data, data.index)
    observed = observed_rows(y, faults, ids, missing)

    for code, factor in factors.items():
        if isinstance(factor.values, Categories):
            encoder.levels[code] = _levels_in_use(code, factor.values, observed)
    _check_width(encoder, factors, len(data))
    if missing == "raise":
        fix = "Merge those levels with others, or pass missing='drop' to leave them unpredicted."
        encoder.refuse_unseen(factors, ids, fix)
    X, columns = encoder.matrix(factors, len(data))
    if not np.isfinite(X[observed]).all():
        raise InputError("An interaction overflows. Rescale its columns.")

    names = (INTERCEPT,) * encoder.intercept + tuple(x for xs in columns.values() for x in xs)
    position = {name: j for j, name in enumerate(names)}
    return checked(
        Design(
            y=y,
            X=X,
            observed=observed,
            names=names,
            terms={_name(term): tuple(position[x] for x in xs) for term, xs in columns.items()},
            intercept=encoder.intercept,
            offset=total,
            case_weights=case_weights,
            index=data.index,
            ids=ids,
            labelled=True,
            response=response,
            levels=levels,
            geometry=geometry_of(data),
            requires={
                _name(term): frozenset(_name(part) for part in columns if set(part) < set(term))
                for term in columns
            },
            encoder=encoder,
            offset_argument=offset if isinstance(offset, str) else offset is not None,
            source=data.copy(deep=False),
        )
    )


def _as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, Mapping):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"The data do not make a table: {first_line(error)}.") from error
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"A formula needs a pandas DataFrame, not {type(data).__name__}. "
            "Read a file with read_data first."
        )
    if len(data) == 0:
        raise InputError("The data frame has no rows.")
    return data


def _read_ids(data: pd.DataFrame, id: Any) -> pd.Index:
    if id is None:
        return data.index
    if id in data.index.names and id not in data.columns:
        ids = data.index.get_level_values(id)
    else:
        ids = pd.Index(data[find_column(id, data.columns, "For id, the data frame")])
    check_ids(ids, f"the column {ids.name}")
    return ids


def _parse(formula: str, data: pd.DataFrame, reserved: list[Any]) -> tuple[str, FormulaEncoder]:
    from formulaic import Formula

    response, tokens = split_formula(formula, map(str, data.columns))
    taken = {*reserved, *columns_in(response, data)}
    others = [str(x) for x, column in data.items() if x not in taken and not is_geometry(column)]
    if "." in tokens:
        check_size(len(data), len(others) - tokens.count("-"))
    right = right_side(tokens, others)
    try:
        parsed = Formula(right, _ordering="none")
        # A misspelt name after a minus sign reaches no term, and would pass unnoticed.
        mentioned = Formula(right.replace(" - ", " + ")) if "-" in tokens else []
        products = [[(x.expr, x.eval_method.value) for x in term.factors] for term in parsed]
    except Exception as error:  # The parser raises more than its own errors.
        raise InputError(
            f"Cannot read the formula {formula!r}. Join terms with +, put arithmetic inside "
            "I(...), and unusual column names in `backticks`."
        ) from error

    for factor in {factor for product in mentioned for factor in product.factors}:
        if factor.eval_method.value != "literal":
            columns_in(factor.expr, data)

    terms, offsets, intercept = [], [], False
    for product in products:
        term = tuple(code for code, _ in product)
        if term == ("1",):
            intercept = True
        elif any(method == "literal" for _, method in product):
            raise InputError(f"Put the arithmetic of {_name(term)} inside I(...).")
        elif not any(code.startswith("offset(") for code in term):
            terms.append(term)
        elif len(term) == 1:
            offsets.append(term[0])
        else:
            raise InputError(f"An offset cannot be part of an interaction: {_name(term)}.")
    if (response,) in terms:
        raise InputError(f"The response {readable(response)} is among the covariates. Remove it.")
    return response, FormulaEncoder(tuple(terms), tuple(offsets), intercept)


def _normalised(code: str) -> str:
    from formulaic.utils.code import format_expr

    return readable(format_expr(code.strip()))


def _name(term: Term) -> str:
    return ":".join(map(readable, term))


def _labels(values: Any) -> pd.Series:
    return values.labels if isinstance(values, Categories) else values


def _original(outcome: Evaluated, response: str, data: pd.DataFrame) -> pd.Series:
    """A bare column as the user stored it, so that a binary response keeps its levels."""
    return data[response] if response in data.columns else _labels(outcome.values)


def _numbers(code: str, values: Any) -> np.ndarray:
    column = _labels(values)
    if not isinstance(column, pd.Series):
        raise InputError(f"{readable(code)} must be one column of numbers.")
    return require_numbers(column, readable(code), "Give it numbers.")


def _level_numbers(labels: pd.Series, levels: pd.Index) -> np.ndarray:
    """The position of each label among the levels, or -1."""
    codes, found = pd.factorize(labels)
    return np.append(locate(pd.Index(found.tolist()), levels), -1)[codes]


def _levels_in_use(code: str, factor: Categories, observed: np.ndarray) -> pd.Index:
    """The levels that observed rows have, in their declared order or else sorted."""
    used = pd.Categorical(factor.labels[observed]).remove_unused_categories().categories
    if factor.levels is not None:
        declared = pd.Index(np.atleast_1d(factor.levels).tolist()).unique()
        positions = locate(used, declared)
        if (positions < 0).any():
            raise InputError(
                f"{readable(code)} leaves out the levels {listed(used[positions < 0])}."
            )
        used = declared[np.sort(positions)]
    words = pd.Series([x for x in used if isinstance(x, str) and len(x) > 2], dtype=object)
    alike = words[words.map(lambda x: folded(x).rstrip(".")).duplicated(keep=False)]
    if len(alike) and is_text(factor.labels):
        raise InputError(
            f"{readable(code)} has levels that differ only in case or punctuation: "
            f"{listed(alike)}. Spell them alike, or make the column categorical if they do differ."
        )
    if len(used) == 1:
        raise InputError(f"{readable(code)} is constant: its only level is {used[0]}. Remove it.")
    if len(used) >= min(MAX_COLUMNS, observed.sum() - 2):
        raise InputError(
            f"{readable(code)} has {len(used):,} levels, too many for a factor. "
            "If it identifies the rows, take it out of the formula and pass it as id= (--id)."
        )
    return used


def _check_width(encoder: FormulaEncoder, factors: Mapping[str, Evaluated], n: int) -> None:
    """Refuse too wide a design from its factors' sizes, before any dummy is made."""

    def width(term: Term, baseline: int) -> int:
        return prod(
            len(encoder.levels[code]) - baseline
            if code in encoder.levels
            else prod(factors[code].values.shape[1:])
            for code in term
        )

    if encoder.terms:
        widest = max(encoder.terms, key=lambda term: width(term, 0))
        total = encoder.intercept + sum(width(term, 1) for term in encoder.terms)
        check_size(n, max(total, width(widest, 0)), f"The widest term is {_name(widest)}.")
