"""The layers that docs/architecture.md describes."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter

import pytest

from scorecard import packs
from scorecard.checks import gates
from scorecard.job.config import Config
from tests.support import ROOT

PACKAGE = ROOT / "scorecard"

LAYERS = (
    ("cli",),
    ("github", "agents", "llm", "harness", "mcp_audit"),
    ("report",),
    ("engine",),
    ("packs",),
    ("selection", "checks"),
    ("job",),
    ("git", "formats", "syntax", "secrets"),
    ("base",),
)
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}


@cache
def nodes():
    """Each node of each module, with the module's path in the package."""
    trees = {path.relative_to(PACKAGE): ast.parse(path.read_bytes()) for path in PACKAGE.glob("*/**/*.py")}
    return [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]


def imported(node):
    """A string that names a module counts too: `late` and `python -m` import by name."""
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return re.findall(r"(?:^|from |import )(scorecard\.[\w.]+)", node.value)
    return []


@cache
def imports():
    """Each module's path, with the dotted name of something of ours that it imports, less `scorecard`."""
    found = [(path, name.split(".")) for path, node in nodes() for name in imported(node)]
    return [(path, parts[1:]) for path, parts in found if parts[0] == "scorecard" and parts[1:] and parts[1] in DEPTH]


def test_every_module_is_in_a_layer():
    assert {path.parts[0] for path, _ in nodes()} == set(DEPTH)
    assert sorted(path.name for path in PACKAGE.glob("*.py")) == ["__init__.py", "__main__.py"]


def test_no_folder_imports_from_a_layer_above_it():
    assert [f"{path}: {'.'.join(name)}" for path, name in imports() if DEPTH[name[0]] < DEPTH[path.parts[0]]] == []


def test_the_folders_form_no_cycle():
    graph = {folder: {name[0] for path, name in imports() if path.parts[0] == folder} - {folder} for folder in DEPTH}
    assert set(TopologicalSorter(graph).static_order()) == set(DEPTH)


def test_nothing_imports_a_pack_but_the_pack_itself():
    names = {pack.name for pack in packs.ALL}
    reaching = [(path, name[1]) for path, name in imports() if name[0] == "packs" and name[1:] and name[1] in names]
    strangers = {path.as_posix() for path, pack in reaching if path.parts[:2] != ("packs", pack)}
    assert strangers == set()


def test_code_for_the_projects_own_interpreter_imports_nothing_of_ours():
    assert [str(path) for path, _ in imports() if "boot" in path.parts] == []


@pytest.mark.parametrize("folder", ["packs", "checks", "selection", "formats"])
def test_a_check_starts_no_process_of_its_own(folder):
    own = [(path, node) for path, node in nodes() if path.parts[0] == folder and "boot" not in path.parts]
    starting = ("subprocess.", "scorecard.base.processes.")
    assert [str(path) for path, node in own for name in imported(node) if f"{name}.".startswith(starting)] == []


def test_the_engine_names_no_pack_and_no_gate():
    names = {*(pack.name for pack in packs.ALL), *gates.GATES, *gates.ENGINES} - {
        "command"
    }  # That is also a field of the report.
    constants = [(path, node) for path, node in nodes() if path.parts[0] == "engine" and isinstance(node, ast.Constant)]
    assert [f"{path}:{node.lineno}" for path, node in constants if node.value in names] == []


def test_the_config_schema_agrees_with_the_registry():
    assert tuple(Config()["gates.fail_on"]) == gates.DEFAULT_GATES
    assert {rule.engine for rule in gates.RULES} - {"", "config", "baseline"} <= set(gates.ENGINES)
