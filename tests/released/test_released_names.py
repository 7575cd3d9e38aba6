"""The release's modules, and the names that it exported or that its notebooks and docs used."""

import importlib
import inspect
import json
import pkgutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NAMES = json.loads((HERE / "names.json").read_text())


def parameters_of(recorded):
    """From a signature such as "(a, b=..., *, c=...)"."""
    return inspect.signature(eval(f"lambda {recorded[1:-1]}: None")).parameters.values()


def test_every_module_still_imports():
    missing = []
    for module in (HERE / "modules.txt").read_text().split():
        try:
            importlib.import_module(module)
        except ImportError as error:
            missing.append(f"{module}: {error}")
    assert not missing


@pytest.mark.parametrize("name", NAMES)
def test_a_name_remains_and_takes_the_same_arguments(name):
    found = pkgutil.resolve_name(name)
    if NAMES[name] is None:  # a constant, or an exception with no arguments of its own
        return
    signature = inspect.signature(found)
    today = signature.replace(parameters=[it for it in signature.parameters.values() if it.name != "self"])
    released = parameters_of(NAMES[name])
    named = [it for it in released if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
    required = {it.name: it.name for it in named if it.default is it.empty}
    today.bind(**required)
    today.bind(**{it.name: it.name for it in named})
    in_order = [it.name for it in named if it.kind is it.POSITIONAL_OR_KEYWORD]
    assert list(today.bind_partial(*in_order).arguments) == in_order
    if any(it.kind is it.VAR_KEYWORD for it in released):
        assert any(it.kind is it.VAR_KEYWORD for it in today.parameters.values())


@pytest.mark.parametrize("package", ["helpers", "helpers.engine", "helpers.models"])
def test_a_star_import_gives_the_same_names(package):
    released = {name.partition(":")[2] for name in NAMES if name.startswith(f"{package}:")}
    assert {name for name in released if "." not in name} <= set(importlib.import_module(package).__all__)
