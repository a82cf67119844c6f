"""Whatever the product imports, it asks for by name, and not through another package's needs."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.tools import ROOT

OWN = {"softsensor", "simulator"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module]
            yield from (name.partition(".")[0] for name in names)


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = {
        canonicalize_name(Requirement(text).name)
        for text in (*project["dependencies"], *extras["train"], *extras["demo"])
    }
    modules = {name for package in OWN for path in (ROOT / package).rglob("*.py") for name in imported(path)}
    providers = packages_distributions()
    foreign = modules - OWN - sys.stdlib_module_names
    assert "numpy" in foreign
    assert {name for name in foreign if declared.isdisjoint(map(canonicalize_name, providers[name]))} == set()
