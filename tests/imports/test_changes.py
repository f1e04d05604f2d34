"""A change has the findings of the full run, also in files that it does not touch."""

import pytest

from scorecard.packs.go import imports as go
from scorecard.packs.node import imports as node
from scorecard.packs.python import imports as python
from scorecard.packs.rust import imports as rust
from tests.imports.judging import brief, outcome

CRATE = "[package]\nname = 'a'\nedition = '2021'\n"
CHANGES = {
    "include": (python, {"requirements.txt": "-r b.txt", "b.txt": "redis", "a.py": "import redis"}, {"b.txt": ""}),
    "deleted module": (python, {"b.py": "", "a.py": "import b"}, {"b.py": None}),
    "new package": (python, {"p/redis.py": "", "p/a.py": "import redis"}, {"p/__init__.py": ""}),
    "lost export": (python, {"p/__init__.py": "B = 1", "a.py": "from p import B"}, {"p/__init__.py": ""}),
    "package.json": (
        node,
        {"package.json": '{"dependencies": {"qs": "1"}}', "a.js": "import 'qs'"},
        {"package.json": "{}"},
    ),
    "tsconfig": (
        node,
        {"package.json": "{}", "tsconfig.json": '{"compilerOptions": {"baseUrl": "."}}', "a.ts": "import 'a'"},
        {"tsconfig.json": "{}"},
    ),
    "go.mod": (go, {"go.mod": "module a\nrequire a.io/b v1.0.0", "a.go": 'import "a.io/b"'}, {"go.mod": "module a"}),
    "lost module": (
        rust,
        {"Cargo.toml": CRATE, "src/lib.rs": "mod a; mod b {}", "src/a.rs": "use super::*; use b::C;"},
        {"src/lib.rs": "mod a;"},
    ),
}


@pytest.mark.parametrize(("ecosystem", "base", "change"), CHANGES.values(), ids=CHANGES)
def test_unchanged_importers_are_judged_again(repo, ecosystem, base, change):
    repo.commit(base)
    assert not outcome(repo, ecosystem.check).findings
    repo.stage(change)
    found = brief(outcome(repo, ecosystem.check, staged=True).findings)
    assert len(found) == 1
    assert found == brief(outcome(repo, ecosystem.check).findings)


def test_only_a_new_import_fails_and_an_unstaged_manifest_does_not_excuse_it(repo):
    repo.commit({"package.json": "{}", "a.js": "import 'qs'\n"})
    repo.stage({"a.js": "import 'ws'\nimport 'qs'\n"})
    repo.write({"package.json": '{"dependencies": {"ws": "1"}}'})
    report = repo.analyze("--staged", "--only", "sca", "--fail-on", "sca")
    assert (report.exit, [each["id"] for each in report.new]) == (1, ["sca:a.js:ws"])


def test_ignored_names_are_counted(repo):
    repo.write({"analyzer.toml": "sca.ignore = ['bpy', 'host_*']", "a.py": "import bpy.ops, host_api, bpyx"})
    found = outcome(repo, python.check)
    assert (brief(found.findings), found.silenced) == (["bpyx:1 unresolved"], 2)


def test_a_package_is_one_finding_however_many_files_import_it(repo):
    repo.commit({"package.json": "{}", "a.js": "import 'qs'\n", "b.js": "import 'qs'\n"})
    flags = "--only", "sca", "--fail-on", "sca"
    repo.analyze(*flags, "--write-baseline")
    assert repo.analyze(*flags, "--baseline").exit == 0
    repo.stage(dict.fromkeys(("c.js", "d.js"), "import 'qs'\nimport './gone.js'\n"))
    report = repo.analyze("--staged", *flags)
    assert [each["id"] for each in report.new] == ["sca:c.js:qs", "sca:c.js:./gone.js", "sca:d.js:./gone.js"]
    assert report.new[0]["suggested_action"].startswith("It is also at d.js:1. ")
    assert "sca:a.js:qs" in [each["id"] for each in repo.analyze(*flags, "--baseline").new]
