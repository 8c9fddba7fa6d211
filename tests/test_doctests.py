"""The examples in docstrings. Pytest's own collector would import the files under other names."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(["firstlight", *path.relative_to(ROOT).with_suffix("").parts])
    for folder in ("data", "flows", "sql", "tasks")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def test_some_modules_have_examples():
    assert len(MODULES) > 3


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(name):
    failed, attempted = doctest.testmod(import_module(name.removesuffix(".__init__")))
    assert attempted and not failed
