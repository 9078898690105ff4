"""Linear equations in a model's coefficients, written as text: "2*a - b = 1, c = d = 0"."""

import ast
import re
from itertools import pairwise

import numpy as np

from spatial_liu.errors import InputError
from spatial_liu.inputs.names import listed
from spatial_liu.inputs.spelling import NUMBER
from spatial_liu.inputs.terms import HasTerms, find_columns, split_outside_brackets

_OPERATORS = "-+*/=,;\n"


def parse_equations(text: str, design_like: HasTerms) -> list[np.ndarray]:
    """One row [H | h] for each equals sign."""
    code, columns = _as_code(text, design_like)
    rows = []
    for equation in filter(str.strip, split_outside_brackets(code, ",;\n")):
        sides = re.split("==?", equation)
        if len(sides) < 2:
            raise InputError(f"Each restriction needs an equals sign, as in 'a + b = 1': {text!r}.")
        try:
            with np.errstate(all="ignore"):
                forms = [
                    _linear_form(ast.parse(side.strip(), mode="eval").body, columns)
                    for side in sides
                ]
                differences = [left - right for left, right in pairwise(forms)]
        except (SyntaxError, ValueError, RecursionError) as error:
            raise InputError(
                f"{text!r} is not a linear restriction. Write it like '2*a - b = 1'."
            ) from error
        rows += [np.append(row[:-1], 0.0 - row[-1]) for row in differences]
    return rows


def _as_code(text: str, design_like: HasTerms) -> tuple[str, int]:
    """The text with coefficient j called b<j>, and the number of coefficients."""
    names = sorted(filter(None, design_like.names), key=len, reverse=True)
    names = [name for name in names if not re.fullmatch(NUMBER, name)]
    ending = rf"(?=\s*(?:[{_OPERATORS})]|$))(?!\s*\*\*)"
    known = re.compile(rf"(?:{'|'.join(map(re.escape, [*names, '(Intercept)']))}){ending}")
    literal = re.compile(rf"(?P<number>{NUMBER})(?P<factor>\s*(?=[^\W\d]))?|[{_OPERATORS}()\s]")
    code, rest = "", text.replace("−", "-")
    while rest:
        if match := known.match(rest):
            name = match[0]
        elif match := literal.match(rest):
            number = match["number"]
            code += f" {float(number)!r} " if number else match[0]
            code += "" if match["factor"] is None else "*"
            rest = rest[match.end() :]
            continue
        else:
            name = _leading_name(rest)
        columns = find_columns(name.strip(), design_like)
        if len(columns) > 1:
            own = listed([design_like.names[j] for j in columns])
            raise InputError(f"{name.strip()} has several columns. Restrict them by name: {own}.")
        code, rest = f"{code} b{columns[0]} ", rest[len(name) :]
    return code, len(design_like.names)


def _leading_name(text: str) -> str:
    name = split_outside_brackets(text.replace("**", "^^"), _OPERATORS + "<>")[0]
    if not name or text[len(name) :].startswith(("<", ">")):
        raise InputError("A restriction must be an equation, as in 'a + b = 1'.")
    # Stop at a bracket that closes a group which opened before the name.
    depth = np.cumsum([(character == "(") - (character == ")") for character in name])
    return text[: int(np.argmax(depth < 0)) if depth.min() < 0 else len(name)]


def _linear_form(node: ast.expr, p: int) -> np.ndarray:
    """An expression's p coefficients followed by its constant."""
    form = np.zeros(p + 1)
    match node:
        case ast.Constant(value=float() as value):
            form[-1] = value
            return form
        case ast.Name(id=name):
            form[int(name[1:])] = 1
            return form
        case ast.UnaryOp(op=op, operand=operand):
            return _linear_form(operand, p) * (-1 if isinstance(op, ast.USub) else 1)
        case ast.BinOp(op=op):
            left, right = _linear_form(node.left, p), _linear_form(node.right, p)
            if isinstance(op, ast.Add | ast.Sub):
                return left + right if isinstance(op, ast.Add) else left - right
            if isinstance(op, ast.Mult) and not left[:-1].any():
                return left[-1] * right
            if isinstance(op, ast.Mult | ast.Div) and not right[:-1].any():
                return left * right[-1] if isinstance(op, ast.Mult) else left / right[-1]
    raise ValueError("not linear")
