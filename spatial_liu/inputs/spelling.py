"""Formulas as people type them, R's spellings included, rewritten for formulaic's parser."""

import keyword
import re
from collections.abc import Iterable, Iterator
from unicodedata import normalize

from spatial_liu.errors import InputError

_STRING = r"""'[^']*'|"[^"]*\""""
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ALIAS = re.compile(r"_column_([0-9a-f]*)_")
_R_CALLS = {"factor": "C", "as.factor": "C", "as.numeric": "as_numeric", "is.na": "np.isnan"}
_R_CONSTANTS = {"TRUE": "True", "FALSE": "False"}
_MAX_PRODUCTS = 100_000


def alias(column: str) -> str:
    """A Python identifier that stands for any column name."""
    return f"_column_{column.encode(errors='surrogatepass').hex()}_"


def column_of(identifier: str) -> str:
    """The column name that an identifier stands for."""
    match = _ALIAS.fullmatch(identifier)
    if match is None:
        return identifier
    return bytes.fromhex(match[1]).decode(errors="surrogatepass")


def readable(code: str) -> str:
    """Code with its aliases turned back into names, quoted where they are part of more."""
    if _ALIAS.fullmatch(code):
        return column_of(code)
    return _ALIAS.sub(lambda match: f"`{column_of(match[0])}`", code)


def identifier(column: str) -> str:
    """The column's name if Python can take it as it is, or else its alias."""
    plain = column.isidentifier() and normalize("NFKC", column) == column
    return column if plain and not keyword.iskeyword(column) else alias(column)


def split_formula(formula: str, columns: Iterable[str]) -> tuple[str, list[str]]:
    """The response as Python code, and the tokens to the right of the tilde."""
    tokens = list(_tokens(formula, columns))
    outer = [i for i, depth in enumerate(_depths(tokens, formula)) if depth == 0]
    tildes = [i for i in outer if tokens[i] == "~"]
    if len(tildes) != 1 or tildes[0] in (0, len(tokens) - 1):
        raise InputError(f"A formula reads 'response ~ a + b', with one ~, not {formula!r}.")
    left, right = tokens[: tildes[0]], tokens[tildes[0] + 1 :]
    if any(tokens[i] == "+" for i in outer if i < tildes[0]):
        raise InputError("A model has one response. For a sum, write I(a + b) ~ ...")
    return _joined({"{": "(", "}": ")"}.get(token, token) for token in left), right


def right_side(tokens: list[str], others: list[str]) -> str:
    """The covariates' formula, with the columns `others` in place of a dot.

    A power of one variable becomes its arithmetic power: left alone, x^2 would mean x.
    """
    pieces: list[str] = []
    position = 0
    while position < len(tokens):
        token, end = tokens[position], position + 1
        if token == "**":
            end = _operand_end(tokens, end + (tokens[end : end + 1] == ["-"]))
            if not pieces or end > len(tokens):
                raise InputError("A power needs a base and an exponent, as in I(x**2).")
            pieces[-1] = _power(pieces[-1], _joined(tokens[position + 1 : end]))
        elif token in ("|", "~"):
            raise InputError(f"A formula has no parts or random effects ({token}). Use C(group).")
        elif token == "." and not others:
            raise InputError("The dot in the formula stands for no column: the data have no other.")
        elif token == ".":
            pieces.append(f"({' + '.join(map(identifier, others))})")
        else:
            end = _operand_end(tokens, position)
            if token == "(":
                pieces.append(f"({right_side(tokens[position + 1 : end - 1], others)})")
            else:
                pieces.append(_joined(tokens[position:end]))
        position = end
    return " ".join(pieces)


def _power(base: str, exponent: str) -> str:
    if not base.startswith("("):
        return f"I({base} ** {exponent})"
    terms = 1 + base.count(" + ") + 2 * base.count(" * ")
    if terms == 1 or not exponent.isdecimal():
        raise InputError(f"For an arithmetic power, write I({readable(base)}**{exponent}).")
    if len(exponent) > 1 or terms ** int(exponent) > _MAX_PRODUCTS:
        raise InputError(f"Interactions of order {exponent} give too many columns. Name fewer.")
    return f"({base} + {base} ** {exponent})"  # main effects first


def _operand_end(tokens: list[str], start: int) -> int:
    """Where the name, call or bracket that begins at `start` ends."""
    depth = 0
    for position in range(start, len(tokens)):
        token = tokens[position]
        depth += (token in "([{") - (token in ")]}")
        following = tokens[position + 1] if position + 1 < len(tokens) else " "
        is_value = token[-1].isalnum() or token[-1] in "_)]"
        if depth == 0 and not (is_value and re.match(r"[(\[]|\.[^\W\d]", following)):
            return position + 1
    return len(tokens) + 1


def _joined(tokens: Iterable[str]) -> str:
    """Code without spaces outside brackets, where formulaic would end a factor."""
    code = ""
    for token in tokens:
        touching = code[-1:] in "([{" or token[0] in "([)]}" or re.match(r"\.[^\W\d]", token)
        code += token if touching else f" {token}"
    return code


def _depths(tokens: list[str], formula: str) -> list[int]:
    opened: list[str] = []
    depths = []
    for token in tokens:
        if token in ("(", "[", "{"):
            opened.append(")]}"["([{".index(token)])
        elif token in (")", "]", "}") and (not opened or opened.pop() != token):
            break
        depths.append(len(opened))
    if opened or len(depths) < len(tokens):
        raise InputError(f"The brackets do not match in the formula {formula!r}.")
    return depths


def _tokens(formula: str, columns: Iterable[str]) -> Iterator[str]:
    columns = set(columns)
    # Unquoted, a name such as "a + b" or "2" must keep its meaning as part of a formula.
    odd = [
        name
        for name in sorted(columns, key=len, reverse=True)
        if identifier(name) != name
        and re.search(r"[^\W\d]", name)
        and name == name.strip()
        and not _reads_as_formula(name, columns)
    ]
    pattern = re.compile(
        rf"`(?P<quoted>[^`]*)`|Q\(\s*(?P<patsy>{_STRING})\s*\)"
        rf"|(?P<odd>{'|'.join(map(re.escape, odd)) or '(?!)'})(?![\w.])"
        rf"|(?P<name>\.?[^\W\d][\w.]*)(?P<call>(?=\s*\())?"
        rf"|{_STRING}|{NUMBER}|%in%|\*\*|//|[<>=!]=|\S"
    )
    for match in pattern.finditer(formula):
        if match["patsy"]:
            yield identifier(match["patsy"][1:-1])
        elif match["quoted"] is not None or match["odd"]:
            yield identifier(match["odd"] or match["quoted"])
        elif match["call"] is not None:
            yield _R_CALLS.get(match[0], match[0])
        elif match["name"] and match[0] not in columns:
            yield _R_CONSTANTS.get(match[0], match[0])
        elif match[0] in "`'\"":
            raise InputError(f"A quote is not closed in the formula {formula!r}.")
        else:
            yield {"^": "**", "−": "-"}.get(match[0], match[0])


def _reads_as_formula(name: str, columns: set[str]) -> bool:
    parts = re.split(r"[-+*/:^~()]", re.sub(r"[\w.]+\(", "(", name))
    words = [part.strip() for part in parts if re.search(r"[^\W\d]", part)]
    return len(parts) > 1 and all(word in columns for word in words)
