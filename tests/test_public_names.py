"""Every public call is documented and typed, and no two modules share a name."""

import inspect
from collections import Counter
from pathlib import Path

import pytest

import spatial_liu as sl

# The methods by which a model's classes build it, which users do not call.
HOOKS = {"hold", "build", "make_sample", "with_weights", "rebuilt", "reading_rows"}
HOOKS |= {"called", "on_graph", "rivals", "trials_of"}


def public_calls():
    for name in sl.__all__:
        value = getattr(sl, name)
        if inspect.isfunction(value):
            yield name, value
        elif inspect.isclass(value) and value is not sl.Fits:
            for member, call in inspect.getmembers(value, inspect.isroutine):
                is_constructor = member == "__init__" and issubclass(value, sl.Model)
                is_ours = (getattr(call, "__module__", None) or "").startswith("spatial_liu")
                if (
                    is_ours
                    and member not in HOOKS
                    and (is_constructor or member[0] != "_")
                    and callable(call)
                ):
                    yield f"{name}.{member}", call


@pytest.mark.parametrize(("name", "call"), [pytest.param(*x, id=x[0]) for x in public_calls()])
def test_numpydoc_names_every_parameter(name, call):
    text = inspect.getdoc(call) or ""
    described = text.partition("Parameters\n-")[2].partition("Returns\n-")[0]
    headings = [line.partition(" :")[0] for line in described.splitlines() if line[:1] != " "]
    documented = {word.strip(" *") for line in headings for word in line.split(",")}
    assert set(inspect.signature(call).parameters) - {"self"} <= documented
    assert "Returns\n-" in text or name.endswith("__init__")


def test_module_names_are_unique():
    names = Counter(path.name for path in Path(sl.__file__).parent.rglob("*.py"))
    assert [name for name, count in names.items() if count > 1] == ["__init__.py"]
