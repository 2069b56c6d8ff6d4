"""Consistency of pyproject.toml with the source tree."""

import ast
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
SOURCE_FILES = [
    path
    for package in ("backends", "db", "docs", "listening", "ui")
    for path in (ROOT / package).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
]
DISTRIBUTION_BY_MODULE = {"markdown_it": "markdown-it-py", "parselmouth": "praat-parselmouth"}


@pytest.fixture(scope="module")
def syntax_trees():
    return [ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE_FILES if path.suffix == ".py"]


@pytest.fixture(scope="module")
def requirements():
    project = PYPROJECT["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    return [Requirement(line) for line in project["dependencies"] + extras]


def test_imported_libraries_are_declared(syntax_trees, requirements):
    modules = set()
    for node in (node for tree in syntax_trees for node in ast.walk(tree)):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module)
    packages = {module.split(".")[0] for module in modules} - sys.stdlib_module_names - {"sikia"}
    imported = {canonicalize_name(DISTRIBUTION_BY_MODULE.get(package, package)) for package in packages}
    declared = {canonicalize_name(requirement.name) for requirement in requirements}
    assert imported - declared == {"resemblyzer"}  # Installed without its dependencies: see docs/evaluate.md.


def test_requirements_have_lower_bounds(requirements):
    assert [requirement.name for requirement in requirements if ">=" not in str(requirement.specifier)] == []


def test_wheel_includes_every_source_file():
    settings = PYPROJECT["tool"]["setuptools"]
    included_files = set()
    for package in settings["packages"]:
        directory = ROOT.joinpath(*package.split(".")[1:])
        patterns = ["*.py", *settings["package-data"]["*"], *settings["package-data"].get(package, [])]
        included_files.update(path for pattern in patterns for path in directory.glob(pattern))
    assert set(SOURCE_FILES) - included_files == set()


def test_public_class_names_are_unique(syntax_trees):
    names = Counter(node.name for tree in syntax_trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []
