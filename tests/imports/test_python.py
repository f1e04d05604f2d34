import ast
import json
import random

import pytest

from scorecard.base.errors import ScError
from scorecard.packs.python.imports import check, stdlib, syntax
from tests.imports.judging import environment, judge, outcome


def project(*dependencies, python=">=3.11", name="shop", more=""):
    return f'[project]\nname = "{name}"\nrequires-python = "{python}"\ndependencies = {list(dependencies)}\n{more}'


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    environment(folder)
    return folder


@pytest.fixture(autouse=True)
def nothing_installed(empty, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(empty))


MANIFESTS = {
    "extra": {"pyproject.toml": project(more="optional-dependencies.a = ['PyYAML[x]>=6; os_name==\"nt\"']")},
    "group": {"pyproject.toml": "[dependency-groups]\na = [{include-group = 'b'}, 'pyyaml']"},
    "poetry": {"pyproject.toml": "[tool.poetry.group.a.dependencies]\nPyYAML = {version = '6'}"},
    "hatch hook": {"pyproject.toml": "[tool.hatch.metadata.hooks.x]\ndependencies = ['pyyaml']"},
    "dynamic": {"pyproject.toml": "tool.setuptools.dynamic.dependencies.file = 'a.txt'", "a.txt": "pyyaml"},
    "pipfile": {"Pipfile": "[dev-packages]\npyyaml = '*'"},
    "include loop": {"requirements.txt": "-r a/b.txt", "a/b.txt": "-r ../requirements.txt\npyyaml==6 \\\n --hash=a"},
    "constraint": {"requirements.txt": "-c pins.txt\n-e git+https://example.com/a#egg=pyyaml", "pins.txt": "redis"},
    "bom and crlf": {"requirements.txt": "\ufeffpyyaml\r\n# redis\r\n"},
    "powershell": {"requirements.txt": "pyyaml==6\r\n".encode("utf-16")},
    "setup.cfg": {"setup.cfg": "[options.extras_require]\nredis =\n  pyyaml"},
    "setup.py": {"setup.py": "import setuptools\nA = ['pyyaml']\nsetuptools.setup(extras_require={'redis': A})"},
    "setup.py reads": {"setup.py": "with open('a.txt') as f:\n  setup(install_requires=f.read())", "a.txt": "pyyaml"},
    "tox": {"tox.ini": "[testenv]\ndeps =\n  py311: pyyaml"},
    "conda": {"environment.yml": "dependencies:\n- python=3.12\n- pip:\n  - pyyaml"},
}


@pytest.mark.parametrize("files", MANIFESTS.values(), ids=MANIFESTS)
def test_a_manifest_declares_what_it_lists_and_no_more(repo, files):
    assert judge(repo, check, {**files, "app.py": "import yaml\nimport redis\n"}) == ["redis:2 undeclared"]


@pytest.mark.parametrize(
    ("dependency", "source", "expected"),
    [
        ("opencv-python-headless", "import cv2", []),
        ("python-frobnicate", "import frobnicate", []),
        ("pytest-redis", "import redis", ["redis:1 undeclared"]),
        ("types-requests", "import requests", ["requests:1 undeclared"]),
        ("requests", "import request", ["request:1 unresolved"]),
        ("google-cloud-pubsub", "from google.cloud import pubsub_v1, kms", ["google.cloud.kms:1 undeclared"]),
        ("azure-storage-blob", "import azure.storage.blob, azure.identity", ["azure.identity:1 undeclared"]),
        ("a", "try:\n import redis\nexcept (OSError, ImportError):\n redis = None", []),
        ("a", "try:\n import redis\nexcept Exception:\n log()\n raise", ["redis:2 undeclared"]),
        ("a", "try:\n import redis\nexcept ImportError:\n raise Missing('install the extra')", []),
        ("a", "try:\n import redis\nexcept KeyError:\n pass", ["redis:2 undeclared"]),
        ("a", "try:\n def f():\n  import redis\nexcept ImportError:\n pass", ["redis:3 undeclared"]),
        ("a", "try:\n import ujson\nexcept ImportError:\n import orjson", ["orjson:4 undeclared"]),
        ("a", "try:\n import tomllib\nexcept ImportError:\n import tomli", []),
        ("a", "with contextlib.suppress(ImportError):\n import redis", []),
        ("a", "pytest.importorskip('redis')\nimport redis", []),
        ("a", "if t.TYPE_CHECKING:\n import redis\nelse:\n import yaml", ["yaml:4 undeclared"]),
        ("a", "if sys.version_info < (3, 11):\n import tomli", []),
        ("a", "if sys.version_info[:2] < (3, 12) or x:\n import tomli", ["tomli:2 undeclared"]),
        ("a", "if sys.version_info >= (3, 13) and x:\n import cgi", ["cgi:2 missing"]),
        ("a", "import cgi, urllib2", ["urllib2:1 missing"]),
        ("a", "x = importlib.import_module('redis.asyncio')", ["redis:1 undeclared"]),
        ("a", '"""\nimport redis\n"""\n# import yaml', []),
        ("a", "x = 1; import os, \\\n redis", ["redis:2 undeclared"]),
        ("redis", "# /// script\n# dependencies = ['rich']\n# ///\nimport rich, redis", ["redis:4 undeclared"]),
    ],
)
def test_imports_of_one_file(repo, dependency, source, expected):
    assert judge(repo, check, {"pyproject.toml": project(dependency), "app.py": source}) == expected


PACKAGE = {"pyproject.toml": project(), "src/shop/__init__.py": "NAME = 1", "src/shop/cart.py": ""}
LOCAL = {
    "present": ({"src/shop/a.py": "from . import cart, NAME\nfrom shop.cart import x"}, []),
    "absent": ({"src/shop/a.py": "from . import b\nimport shop.c.d"}, [".b:1 missing", "shop.c:2 missing"]),
    "built": ({"src/shop/a.py": "from . import fast, _version, z", "src/shop/fast.pyx": "", ".gitignore": "z.py"}, []),
    "named like a package": ({"src/shop/redis.py": "import redis"}, ["redis:1 undeclared"]),
    "folder of data": ({"redis/redis.conf": "", "a.py": "import redis"}, ["redis:1 undeclared"]),
    "sys.path": ({"a.py": "sys.path.insert(0, 'x')\nimport redis", "x/redis.py": ""}, []),
    "sibling project": (
        {"b/pyproject.toml": project("redis", name="b"), "b/bee/__init__.py": "", "a.py": "import redis, bee"},
        ["bee:1 undeclared", "redis:1 undeclared"],
    ),
    "declared sibling": ({"b/pyproject.toml": project("shop", name="b"), "b/a.py": "import shop.cart"}, []),
    "undeclared parent": (
        {"pyproject.toml": project("redis"), "b/pyproject.toml": project(name="b"), "b/a.py": "import redis"},
        ["redis:1 undeclared"],
    ),
    "docs": ({"docs/requirements.txt": "sphinx", "docs/conf.py": "import sphinx, shop"}, []),
    "only among tests": ({"tests/unit/zorb/test_a.py": "", "src/shop/a.py": "import zorb"}, ["zorb:1 unresolved"]),
    "committed install": ({"env/site-packages/zorb.py": "", "a.py": "import zorb"}, ["zorb:1 unresolved"]),
    "workspace tests": (
        {
            "pyproject.toml": project(more="[tool.uv.workspace]\nmembers = ['b']\n[dependency-groups]\na = ['pytest']"),
            "b/pyproject.toml": project("redis", name="b"),
            "b/tests/a.py": "import pytest",
            "b/a.py": "import pytest",
            "tests/a.py": "import redis",
        },
        ["pytest:1 undeclared"],
    ),
    "only for tox": ({"tox.ini": "[testenv]\ndeps = attrs", "src/shop/a.py": "import attr"}, ["attr:1 undeclared"]),
    "lock": ({"uv.lock": 'name = "zorb"', "a.py": "import zorb"}, ["zorb:1 undeclared"]),
}


@pytest.mark.parametrize(("files", "expected"), LOCAL.values(), ids=LOCAL)
def test_local_modules_and_projects(repo, files, expected):
    assert judge(repo, check, PACKAGE | files) == expected


def test_a_notebooks_code_cells_are_judged_at_their_lines_in_the_file(repo):
    sources = [
        ["%pip install -q 'httpx>=1'\n", "import httpx, helper, IPython\n", "!ls\n", "import redis"],
        ["%%bash\n", "import numpy"],
        ["a syntax error\n", "import pandas"],
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    text = json.dumps({"cells": [*cells, {"cell_type": "markdown", "source": "import scipy"}]}, indent=1)
    files = {"pyproject.toml": project(), "n/a.ipynb": text, "n/helper.py": "", "n/pointer.ipynb": "version 1"}
    assert judge(repo, check, files) == ["redis:9 undeclared"]


def test_the_environment_says_who_provides_a_module(repo):
    site = environment(repo.root / ".venv")
    for name, module in {"odd_name": "zorb", "other": "blip", "python_quux": "elsewhere"}.items():
        (site / f"{name}-1.0.dist-info").mkdir()
        (site / f"{name}-1.0.dist-info/RECORD").write_text(f"{module}/__init__.py,,\n")
    files = {"pyproject.toml": project("odd-name", "python-quux"), "a.py": "import zorb, blip, quux"}
    assert judge(repo, check, files) == ["blip:1 undeclared", "quux:1 unresolved"]
    assert "`other`" in outcome(repo, check).findings[0].action


@pytest.mark.parametrize("name", ["pyproject.toml", "Pipfile", "setup.cfg", "setup.py", "environment.yml"])
def test_a_broken_manifest_is_named(repo, name):
    with pytest.raises(ScError, match=name):
        judge(repo, check, {name: "[setuptools\n", "a.py": "import os"})


@pytest.mark.parametrize(
    ("specifier", "expected"),
    [(">=3.9,<3.12", {9, 10, 11}), ("~=3.10.2", {10}), ("==3.12.*", {12}), (">3.8,!=3.9.*,<=3.10", {8, 10})],
)
def test_supported_versions(specifier, expected):
    assert stdlib.supported(specifier) == expected


def test_skimming_never_misses_an_import():
    forms = [
        "import {0}", "import {0} as x, {1}.b", "from {0} import (\n a,  # )\n {1})", "import os; import {0}",
        "if x: from {0} import {1}", "from {0} \\\n import {1}", "import os, \\\n {0}", "from .import {0}",
        "def f():\n\timport\t{0}", "'import {0}'", "from {0} import*", "\fimport {0}", "import {0} . {1}",
    ]  # fmt: skip
    chance, skimmed = random.Random(4), 0
    for _ in range(500):
        text = "\n".join(form.format(f"é{n}", f"m{n}") for n, form in enumerate(chance.choices(forms, k=2)))
        if (found := syntax.skim(text)) is not None:
            skimmed += 1
            assert {each[:2] for each in syntax.imports(ast.parse(text), text)} <= {each[:2] for each in found}, text
    assert skimmed > 50
