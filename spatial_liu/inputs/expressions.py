"""One factor of a formula, such as x, log(x) or C(region), evaluated on fitted or new rows."""

import ast
import pickle
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spatial_liu.errors import InputError
from spatial_liu.inputs.arrays import check_size, is_pandas
from spatial_liu.inputs.columns import as_categories, numbers_or_labels, require_numbers
from spatial_liu.inputs.formula_scope import FUNCTIONS, Categories, Scope, as_number
from spatial_liu.inputs.formula_syntax import readable
from spatial_liu.inputs.names import find_column, first_line
from spatial_liu.inputs.no_data import NoDataCheck

# Columns of numbers, by what follows the factor's name: "" alone, or "[1]", "[2]" for a basis.
Numbers = dict[str, np.ndarray]
Values = Categories | Numbers
Inputs = dict[str, pd.Series]

# An expression that calls one of these deals with missing values itself.
_MISSING_AWARE = {"fillna", "isna", "isnull", "notna", "notnull", "isnan", "nan_to_num", "isfinite"}
_BASES = [FUNCTIONS[name] for name in ("poly", "bs", "cr", "cc")]


class Expression:
    """A factor's code, and what `fit` learns for new rows: means, knots, the types of columns."""

    def __init__(self, code: str, data: pd.DataFrame, context: Mapping[str, Any]) -> None:
        tree = ast.parse(code, mode="eval")
        self.is_lag = False
        match tree.body:
            case ast.Call(ast.Name("lag"), [covariate], []):
                # The model applies its weights once the columns are coded.
                tree.body, self.is_lag = covariate, True
        self.name, self.bare = readable(code), isinstance(tree.body, ast.Name)
        scope = Scope(data, context, bare=self.bare)
        self._fills_gaps = any(getattr(x, "attr", None) in _MISSING_AWARE for x in ast.walk(tree))
        self._literals = {x.value for x in ast.walk(tree) if isinstance(x, ast.Constant)}
        self._source = ast.unparse(scope.visit(tree))
        self.columns: dict[str, Any] = scope.columns
        self._labelled = scope.labelled
        self._callers = _frozen(scope.callers) if scope.callers else pickle.dumps({})
        self._learnt: dict[Any, Any] = {}
        self._is_fitted = False

    def fit(self, index: pd.Index, ids: pd.Index, check: NoDataCheck) -> Values:
        """The values in the fitted rows. `columns` then holds what they were computed from."""
        inputs = {key: self._typed(key, x, ids, check) for key, x in self.columns.items()}
        values = self._compute(inputs, index)
        kept = slice(0 if self.bare else None)  # a column alone cannot depend on other rows
        for key, column in inputs.items():
            self.columns[key] = column.iloc[kept].copy().rename(self.columns[key].name)
        self._index, self._is_fitted = index, True
        return values

    def apply(self, new: pd.DataFrame, check: NoDataCheck) -> Values:
        """The values in new rows, which must not depend on the rows that come with them."""
        inputs = {
            key: self._typed(key, new[find_column(x.name, new, "The new data")], new.index, check)
            for key, x in self.columns.items()
        }
        values = self._compute(inputs, new.index)
        if not (self.bare or self._is_row_wise(inputs, _cells(values))):
            raise InputError(
                f"{self.name} gives a row a value that depends on the other rows, so it cannot "
                "be computed for new rows. Make it a column of the data."
            )
        return values

    def _is_row_wise(self, inputs: Inputs, alone: np.ndarray) -> bool:
        """Whether the rows are the fitted ones, or get the same values beside them as apart."""
        if inputs and all(x.array.equals(inputs[key].array) for key, x in self.columns.items()):
            return True
        both = {key: pd.concat([self.columns[key], x]) for key, x in inputs.items()}
        try:
            apart = np.concatenate([_cells(self._compute(self.columns, self._index)), alone])
            together = _cells(self._compute(both, pd.RangeIndex(len(apart))))
            if apart.dtype.kind != "f":
                return np.array_equal(apart, together)
            rounding = 1e-12 * np.median(np.abs(apart[np.isfinite(apart)]))
            return np.allclose(apart, together, rtol=1e-12, atol=rounding, equal_nan=True)
        except ValueError:
            return False

    def _typed(self, key: str, column: pd.Series, ids: pd.Index, check: NoDataCheck) -> pd.Series:
        """A column as floats or as labels. In new rows it keeps the kind that it had."""
        name = str(column.name)
        if key in self._labelled:
            return as_categories(column)
        if self._is_fitted:
            column = pd.Series(require_numbers(column, name, "Give it numbers."))
        else:
            self._is_logical = pd.api.types.infer_dtype(column) == "boolean"
            column = numbers_or_labels(column, name, alone=self.bare)
        if column.dtype.kind == "f":
            check([name], column.to_numpy(), ids, handled=self._literals)
        else:
            self._labelled.add(key)
        return column

    def gaps(self, inputs: Inputs, n: int) -> np.ndarray:
        """The rows in which an input is missing."""
        gaps = [] if self._fills_gaps else [pd.isna(column.array) for column in inputs.values()]
        return np.logical_or.reduce([np.zeros(n, dtype=bool), *gaps])

    def _compute(self, inputs: Inputs, index: pd.Index) -> Values:
        if self.bare:
            column, logical = inputs[self._source], self._is_logical
            is_factor = logical or self._labelled
            return Categories(column, logical=logical) if is_factor else {"": column.to_numpy()}
        # Left in, a missing value would spoil a mean, or pass for False in a comparison.
        present = ~self.gaps(inputs, len(index))
        kept = slice(None) if present.all() else present
        rows = index[kept]
        names = {key: column.iloc[kept].set_axis(rows) for key, column in inputs.items()}
        calls = {"_call": partial(self._call, len(rows))}
        try:
            with np.errstate(all="ignore"):
                result = eval(self._source, FUNCTIONS | pickle.loads(self._callers) | names | calls)
                return self._spread(getattr(result, "__wrapped__", result), present, rows)
        except InputError:
            raise
        except Exception as error:  # The formula is the user's code, and may raise anything.
            raise InputError(
                f"Cannot evaluate {self.name}{' for new rows' * self._is_fitted}: "
                f"{first_line(error)}. Check its arguments, and what its columns hold."
            ) from error

    def _call(self, n: int, text: str, function: Callable, /, *args: Any, **named: Any) -> Any:
        """Make a call. A summary of the fitted rows, such as a mean or quantiles, is kept."""
        if text in self._learnt:
            return self._learnt[text]
        if function in _BASES and not self._is_fitted:
            sizes = [*args[1:2], *map(named.get, ("df", "degree")), np.size(named.get("knots", 0))]
            check_size(n, width := max(x or 1 for x in sizes), f"Give {self.name} fewer.")
            if function is FUNCTIONS["poly"] and width >= len(np.unique(args[0])):
                raise InputError(f"{self.name} needs more than {width} distinct values. Lower it.")
        if getattr(function, "__is_stateful_transform__", False):
            named["_state"] = self._learnt.setdefault((text, "state"), {})
        in_floats = isinstance(function, np.ufunc)  # or exp(x > 0) has half precision
        function = FUNCTIONS["ifelse"] if function is np.where else function
        value = function(*(map(as_number, args) if in_floats else args), **named)
        is_array = isinstance(value, np.ndarray) or is_pandas(value)
        if not self._is_fitted and (np.isscalar(value) or (is_array and value.shape[:1] != (n,))):
            self._learnt[text] = value
        return value

    def _spread(self, result: Any, present: np.ndarray, rows: pd.Index) -> Values:
        """What the code gave for the complete rows, laid out over all of them."""

        def column(x: Any) -> pd.Series:
            if np.shape(x) != rows.shape or (is_pandas(x) and not rows.equals(x.index)):
                if not self.columns:
                    raise ValueError("it uses no column; put a name such as `2009` in backticks")
                raise ValueError("it must give one value for each row, with their index or none")
            spread = pd.Series(getattr(x, "array", x))
            if present.all():
                return spread
            # Padding with NaN would turn the label 1 into 1.0.
            spread = spread.astype(object) if spread.dtype.kind in "biu" else spread
            return spread.set_axis(np.flatnonzero(present)).reindex(range(len(present)))

        if isinstance(result, Categories):
            return replace(result, labels=column(result.labels))
        if not isinstance(result, dict) and np.ndim(result) == 2:
            result = dict(enumerate(np.asarray(result).T, start=1))  # as formulaic numbers poly's
        if isinstance(result, dict) and result:
            return {f"[{key}]": column(x).to_numpy(dtype=float) for key, x in result.items()}
        kind = pd.api.types.infer_dtype(values := column(result))
        if kind in ("categorical", "string"):
            return Categories(values)
        numbers = require_numbers(values, self.name, "Wrap it in C(...).")
        return Categories(pd.Series(numbers), logical=True) if kind == "boolean" else {"": numbers}


def _frozen(names: dict[str, Any]) -> bytes:
    """The caller's values as they are now. Modules and local functions need joblib's pickler."""
    from joblib import wrap_non_picklable_objects

    try:
        return pickle.dumps(wrap_non_picklable_objects(names, keep_wrapper=False))
    except Exception as error:  # Any object may refuse in its own way.
        raise InputError(
            f"Cannot keep a copy of a variable in the formula: {first_line(error)}. "
            "Make the term a column of the data."
        ) from error


def _cells(values: Values) -> np.ndarray:
    if isinstance(values, Categories):
        return np.where(values.labels.isna(), np.array(None), values.labels.astype(object))
    return np.column_stack(list(values.values()))
