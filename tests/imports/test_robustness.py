"""Manifests as people save them, and damaged or hostile files."""

import json
from types import SimpleNamespace

import pytest

from scorecard.base.errors import ScError
from scorecard.packs.go import imports as go
from scorecard.packs.node import imports as node
from scorecard.packs.python import imports as python
from scorecard.packs.rust import imports as rust
from tests.damage import damaged, reshaped
from tests.imports.judging import brief, outcome

PYTHON = {"a.py": "import requests\nif is_zorb_available():\n    import zorb\nimport nope\n"}
NODE = {"a.ts": 'import a from "left";\nimport b from "#b";\nimport c from "~/b";\nimport "nope";\n', "b.ts": ""}
PACKAGE = {"name": "café", "dependencies": {"left": "1"}, "imports": {"#b": {"node": "./b.ts"}}, "browser": {"x": 0}}
TSCONFIG = {"extends": [], "compilerOptions": {"baseUrl": ".", "paths": {"~/*": ["./*"]}, "rootDirs": ["."]}}
NOTEBOOK = {"metadata": {}, "cells": [{"cell_type": "code", "source": ["%pip install requests\n", "import requests"]}]}


def declaring(name, text):
    return python, PYTHON | {name: text}


PROJECTS = {
    "pyproject": declaring("pyproject.toml", '# é\n[project]\nname = "a"\ndependencies = [\n"requests>=2",\n]\n'),
    "poetry": declaring("pyproject.toml", '[tool.poetry.dependencies]\nrequests = "2"\npython = "^3.9" # é\n'),
    "requirements": declaring("requirements.txt", "requests \\\n  --hash=sha256:00 # é\n-r more.txt\n-e ./x[a]\n"),
    "setup.cfg": declaring("setup.cfg", "[options]\n# é\ninstall_requires =\n  requests\n  a\n"),
    "setup.py": declaring("setup.py", 'from setuptools import setup # é\nsetup(install_requires=["requests"])\n'),
    "Pipfile": declaring("Pipfile", '[packages]\nrequests = "*" # é\n'),
    "conda": declaring("environment.yml", "dependencies: # é\n- pip:\n  - requests\n"),
    "tox": declaring("tox.ini", "[testenv]\n# é\ndeps =\n  py3: requests\n"),
    "script": (python, {"a.py": '# /// script\n# dependencies = ["requests"]\n# ///\nimport requests, nope # é\n'}),
    "notebook": (python, {"a.py": "\n\n\nimport nope", "a.ipynb": json.dumps(NOTEBOOK, indent=1)}),
    "node": (
        node,
        NODE
        | {
            "package.json": json.dumps(PACKAGE, indent=1, ensure_ascii=False),
            "tsconfig.json": f"// é\n{json.dumps(TSCONFIG, indent=1)}",
            "vite.config.js": 'export default { resolve: { alias: {\n"x": resolve("b") } } }',
            "a.vue": '<!-- é -->\n<script lang="ts">\nimport a from "x"\n</script>',
        },
    ),
    "go": (
        go,
        {
            "go.mod": "module a.io/a\n// é\nrequire (\n\tb.io/b v1.0.0\n)\n",
            "go.work": "use .\n",
            "a.go": 'package a /* é */\nimport (\n"b.io/b"\n"nope"\n)\n',
        },
    ),
    "rust": (
        rust,
        {
            "Cargo.toml": '[package]\nname = "a" # é\nedition = "2021"\n[dependencies]\nb = { path = "b" }\n',
            "src/lib.rs": 'use b::{c, d::E};\n/* é */\nconst A: &str = r#"a"#;\nuse nope::A;\n',
        },
    ),
}
SAVED = {
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "stray spaces": lambda text: text.replace("\n", "  \n").replace("\\  \n", "\\\n").encode() + b"\n\n",
}


def judged(folder, ecosystem, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return brief(outcome(SimpleNamespace(root=folder), ecosystem.check).findings)


@pytest.mark.parametrize(("ecosystem", "files"), PROJECTS.values(), ids=PROJECTS)
def test_the_way_that_a_file_is_saved_changes_nothing(tmp_path, ecosystem, files):
    for save in (str.encode, *SAVED.values()):
        assert judged(tmp_path, ecosystem, {name: save(text) for name, text in files.items()}) == ["nope:4 unresolved"]


@pytest.mark.parametrize(("ecosystem", "files"), PROJECTS.values(), ids=PROJECTS)
def test_damage_gives_findings_or_an_error_that_names_a_file(tmp_path, ecosystem, files, count=12):
    for name, text in files.items():
        shapes = map(json.dumps, reshaped(json.loads(text.removeprefix("// é")), count)) if "{\n " in text else ()
        for content in (*damaged(text.encode(), count), *shapes):
            try:
                judged(tmp_path, ecosystem, files | {name: content})
            except ScError as error:
                assert any(each in error.message for each in files)


@pytest.mark.parametrize(
    ("project", "name", "unit"),
    [
        ("script", "a.py", "# /// script\n"),
        ("requirements", "requirements.txt", "a-1"),
        ("node", "a.vue", "<!--"),
        ("node", "a.vue", "<script>"),
        ("node", "vite.config.js", "alias:{"),
        ("go", "a.go", "/* "),
        ("rust", "src/lib.rs", 'r#" '),
        ("rust", "src/lib.rs", "use a "),
    ],
)
def test_what_never_closes_is_read_in_one_pass(tmp_path, project, name, unit):
    """In quadratic time each of these would take minutes."""
    ecosystem, files = PROJECTS[project]
    text = f"{files[name]}\n{unit * (300_000 // len(unit))}"
    assert judged(tmp_path, ecosystem, files | {name: text}) == ["nope:4 unresolved"]


def test_deep_nesting_is_refused(tmp_path):
    package = '{"imports": {"#b": ' + "[" * 1400 + "]" * 1400 + "}}"
    with pytest.raises(ScError, match="cannot read"):
        judged(tmp_path, node, NODE | {"package.json": package})


def test_a_minified_bundle_is_not_judged(tmp_path):
    assert judged(tmp_path, node, {"package.json": "{}", "run.cjs": 'require("nope");' + "a();" * 200_000}) == []


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [("font.js", f"const font = '{'A' * 600_000}'", ""), ("a.svelte", "<p>{'<!--'}</p><script>", "</script>")],
    ids=["inline data", "comment opener in a string"],
)
def test_what_comes_before_an_import_does_not_hide_it(tmp_path, path, before, after):
    files = {"package.json": "{}", path: f"{before}\nimport 'nope'\n{after}"}
    assert judged(tmp_path, node, files) == ["nope:2 unresolved"]
