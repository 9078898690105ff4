"""Evaluating one factor of a formula, such as x, np.log(x) or C(region), on a frame."""

import ast
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from spatial_liu.errors import InputError
from spatial_liu.inputs.columns import as_categories, as_numbers, is_geometry, is_text
from spatial_liu.inputs.names import find_column, first_line, suggestion
from spatial_liu.inputs.spelling import alias, column_of, readable

# An expression that calls one of these deals with missing values itself.
_MISSING_AWARE = {"fillna", "isna", "isnull", "notna", "notnull", "isnan", "nan_to_num", "isfinite"}
# Names that mean something without being called.
_PLAIN_VALUES = {"pi", "int", "float", "Sum", "Treatment", "Helmert", "Diff", "Poly"}
_LOGIC = (ast.BitAnd, ast.BitOr, ast.Invert)
_NUMPY_NAMES = "sqrt abs log1p expm1 sin cos tan floor round sign mean median min max pi"


@dataclass(frozen=True)
class Categories:
    """A factor's labels, with the coding that C(...) asked for."""

    labels: Any
    contrasts: Any = None
    levels: Any = None


@dataclass(frozen=True)
class Evaluated:
    """A factor's values, and the rows in which its inputs were missing.

    `values` is Categories, a Series, or for a basis such as poly(x, 2) a DataFrame.
    """

    values: Any
    absent: np.ndarray

    @property
    def unusable(self) -> np.ndarray:
        """The rows in which the factor is missing or infinite."""
        if isinstance(self.values, Categories):
            return self.values.labels.isna().to_numpy()
        finite = np.isfinite(self.values.to_numpy(dtype=float))
        return ~(finite if finite.ndim == 1 else finite.all(axis=1))


class _Columns(ast.NodeTransformer):
    """Finds an expression's columns, and rewrites it to run safely.

    Columns are aliased, so that none can hide a function. Operands are cast, so that True + True
    is 2. Calls are remembered, so that x.mean() is the same number for new rows.
    """

    def __init__(self, code: str, columns: pd.Index) -> None:
        self.columns = columns
        self.used: dict[str, Any] = {}
        self.as_labels: set[str] = set()
        self.calls = 0
        try:
            tree = ast.parse(code.strip(), mode="eval")
        except (SyntaxError, ValueError) as error:
            raise InputError(
                f"Cannot read {readable(code)!r} in the formula. "
                "Put a column name with unusual characters in `backticks`."
            ) from error
        self.missing_aware = any(getattr(x, "attr", None) in _MISSING_AWARE for x in ast.walk(tree))
        self.code = ast.unparse(self.visit(tree))

    def visit_Name(self, node: ast.Name) -> ast.Name:
        name = column_of(node.id)
        if name in _PLAIN_VALUES and name not in self.columns:
            return node
        column = find_column(name, self.columns, "The data frame")
        self.used[alias(str(column))] = column
        return ast.Name(alias(str(column)))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        root = getattr(node.value, "id", None)
        if root in ("np", "numpy", "contr"):
            return node
        if root and column_of(root) not in self.columns and not hasattr(pd.Series, node.attr):
            # Not a method, so a misspelt name with a dot in it.
            return self.visit_Name(ast.Name(alias(ast.unparse(node))))
        self.generic_visit(node)
        if node.attr == "str":
            self._keep_labels(node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.Call:
        function = getattr(node.func, "id", None)
        if function is None:
            node.func = self.visit(node.func)
        elif function not in _functions():
            raise InputError(
                f"A formula has no function {readable(function)!r}; it sees the data and numpy "
                f"(np) only. {suggestion(function, _functions())}"
            )
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        if function in ("C", "relevel") and node.args:
            self._keep_labels(node.args[0])
        elif isinstance(node.func, ast.Attribute) and any(map(_has_text, node.args)):
            self._keep_labels(node.func.value)
        self.calls += 1
        return _call("_remembered", ast.Constant(self.calls), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.BinOp:
        cast = "_truth" if isinstance(node.op, _LOGIC) else "_number"
        left, right = (_call(cast, self.visit(side)) for side in (node.left, node.right))
        return ast.BinOp(left, node.op, right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.UnaryOp:
        cast = "_truth" if isinstance(node.op, _LOGIC) else "_number"
        return ast.UnaryOp(node.op, _call(cast, self.visit(node.operand)))

    def visit_Compare(self, node: ast.Compare) -> ast.Compare:
        operators = [getattr(side, "op", None) for side in (node.left, *node.comparators)]
        if any(isinstance(operator, _LOGIC) for operator in operators):
            # R compares first and Python last, so the two would differ silently.
            raise InputError("Put each comparison in parentheses, as in I((a > 1) & (b == 0)).")
        self.generic_visit(node)
        sides = [node.left, *node.comparators]
        if any(map(_has_text, sides)):
            for side in sides:
                self._keep_labels(side)
        return node

    def _keep_labels(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name):
            self.as_labels.add(node.id)


def columns_in(code: str, data: pd.DataFrame) -> list[Any]:
    """The columns that a factor reads."""
    return list(_Columns(code, data.columns).used.values())


def evaluate(code: str, data: pd.DataFrame, state: dict[str, Any]) -> Evaluated:
    """Evaluate a factor. `state` keeps what center, poly and the like learn from the first data."""
    from formulaic.utils.stateful_transforms import stateful_eval

    found = _Columns(code, data.columns)
    inputs = {}
    for name, label in found.used.items():
        column = data[label].reset_index(drop=True)
        if found.code == name:
            values = _bare(column, str(label))
            return Evaluated(values, np.asarray(pd.isna(getattr(values, "labels", values))))
        if name in found.as_labels or column.dtype.kind in "mM" or is_geometry(column):
            inputs[name] = as_categories(column)
        else:
            numbers = as_numbers(column, str(label))
            inputs[name] = as_categories(column) if numbers is None else pd.Series(numbers)

    # Left in, a missing value would spoil a mean, or pass for False in a comparison.
    absent = np.zeros(len(data), dtype=bool)
    if not found.missing_aware:
        for column in inputs.values():
            absent |= column.isna().to_numpy()
    rows = np.flatnonzero(~absent)
    scope = {**_functions(), **{name: column.iloc[rows] for name, column in inputs.items()}}
    learnt = state.setdefault(code, {})
    scope |= {"_number": _number, "_truth": _truth, "_remembered": partial(_remembered, learnt)}
    try:
        with np.errstate(all="ignore"):
            result = stateful_eval(found.code, scope, {}, learnt, None)
        values = _spread(result, rows, len(data), readable(code))
    except InputError:
        raise
    except Exception as error:  # The formula is the user's code, and may raise anything.
        raise InputError(
            f"Cannot evaluate {readable(code)}: {readable(first_line(error))}. "
            "Check its spelling, and that its columns hold numbers."
        ) from error
    return Evaluated(values, absent)


def _bare(column: pd.Series, name: str) -> Any:
    numbers = as_numbers(column, name, codes_too=False)
    if numbers is None:
        return Categories(as_categories(column))
    if is_text(column) and pd.api.types.infer_dtype(column) == "string":
        labels = as_categories(column).where(~np.isnan(numbers))
        if set(labels.dropna().unique()) <= {"0", "1"}:
            return Categories(labels)
    return pd.Series(numbers)


def _spread(result: Any, rows: np.ndarray, n: int, name: str) -> Any:
    """What an expression gave for the complete `rows`, laid out over all n rows."""
    result = getattr(result, "__wrapped__", result)  # formulaic wraps what its transforms return
    if isinstance(result, Categories):
        return replace(result, labels=_column(result.labels, rows, n, name))
    if isinstance(result, dict) or np.ndim(result) == 2:
        return pd.DataFrame(
            {key: _column(x, rows, n, name).astype(float) for key, x in _basis(result).items()}
        )
    column = _column(result, rows, n, name)
    if isinstance(column.dtype, pd.CategoricalDtype) or (
        pd.api.types.infer_dtype(column) == "string"
    ):
        return Categories(column)
    return pd.Series(as_numbers(column, name))


def _basis(result: Any) -> dict[Any, Any]:
    if isinstance(result, dict):
        return {key: x for key, x in result.items() if not str(key).startswith("__")}
    # Numbered from 1, as formulaic numbers the columns of poly.
    return dict(enumerate(np.asarray(result).T, start=1))


def _column(values: Any, rows: np.ndarray, n: int, name: str) -> pd.Series:
    if np.shape(values) != rows.shape:
        raise InputError(f"{name} must give one value for each row of the data.")
    column = pd.Series(getattr(values, "array", values), index=rows)
    if len(rows) < n and column.dtype.kind in "biu":
        # Padding with NaN would turn the label 1 into 1.0.
        column = column.astype(object)
    return column.reindex(pd.RangeIndex(n))


def _call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function), list(arguments), [])


def _number(value: Any) -> Any:
    is_boolean = pd.api.types.is_bool_dtype(getattr(value, "dtype", None))
    return value.astype(float) if is_boolean else value


def _truth(value: Any) -> Any:
    if not np.isin(value, (0, 1)).all():
        raise TypeError("&, | and ~ need comparisons in parentheses, or columns of 0 and 1")
    return value != 0


def _remembered(learnt: dict[Any, Any], call: int, value: Any) -> Any:
    return learnt.setdefault(call, value) if np.isscalar(value) else value


def _has_text(node: ast.AST) -> bool:
    return any(isinstance(x, ast.Constant) and isinstance(x.value, str) for x in ast.walk(node))


@cache
def _functions() -> dict[str, Any]:
    """Everything that a formula may name, besides the data."""
    from formulaic.transforms import TRANSFORMS

    # formulaic's lag is by row, which here would pass for a spatial lag.
    hidden = ("lag", "hashed", "Q")
    return {
        **{name: function for name, function in TRANSFORMS.items() if name not in hidden},
        **{name: getattr(np, name) for name in _NUMPY_NAMES.split()},
        "numpy": np,
        "int": int,
        "float": float,
        "C": Categories,
        "offset": TRANSFORMS["I"],
        "as_numeric": lambda x: (x.labels if isinstance(x, Categories) else x).astype(float),
        "ifelse": np.where,
        "pmin": np.minimum,
        "pmax": np.maximum,
        "log": lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base),
        "relevel": lambda x, ref: Categories(
            getattr(x, "labels", x), TRANSFORMS["contr"].treatment(ref)
        ),
    }
