"""Damaged input gets a result or an ScError from each reader, and never another exception.

DAMAGE_ROUNDS=20 tries twenty times as many inputs.
"""

import json
import os
import random
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest
import yaml

from bench import limits
from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.base.shapes import obj
from scorecard.checks import weakening
from scorecard.checks.spec import mentions
from scorecard.engine import baseline, verdict
from scorecard.engine.analyze import Request, analyze, open_job
from scorecard.engine.merge import merge
from scorecard.engine.shards import read_report
from scorecard.formats import jsonc
from scorecard.git.backend import Location
from scorecard.git.cli import GitCli
from scorecard.git.libgit import Libgit
from scorecard.git.repository import Repository
from scorecard.git.tree import FILE, Tree
from scorecard.harness.install import precommit
from scorecard.job import config
from scorecard.job.checkout import Side
from scorecard.llm import chat, review
from scorecard.mcp_audit.model import Options
from scorecard.mcp_audit.redaction import Redactor
from scorecard.mcp_audit.targets import resolve
from scorecard.mcp_audit.targets.saved import saved_lists
from scorecard.packs import ALL
from scorecard.report import formats, gate
from tests.damage import damaged, reshaped
from tests.harness import trees
from tests.mcp_audit import kit
from tests.weakening import test_tests as weakened

ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", "1"))
CONFIG = b"""\
budget_seconds = 60
pack = "command"
[gates]
fail_on = ["lint", "secrets"]
crap_threshold = 30
[scope]
exclude = ["old/**", "*.pb.py"]
include_generated = ["build"]
[secrets]
patterns = [{id = "team", regex = "team_[a-z]{20}"}]
[[projects]]
root = "app"
depends_on = ["lib"]
"""
HOOKS = b"""\
# Ours.
default_stages: [pre-commit]
repos:
  - repo: local  # here
    hooks:
      - &one {id: a, name: "a", entry: a, language: system}
      - id: b
        entry: |
          b

ci:
  skip: [a]
"""
SPEC = b"# A\n\n`src/cart.py` has `def total(` and **class Cart**.\n```go\nfunc (c *Cart) Add()\n```\nSee a/*.md:3.\n"
SERVER = {"command": "srv", "args": ["${X:-1}"], "cwd": ".", "env": {"A": "b"}, "env_vars": ["PATH"]}
HOSTED = {"url": "http://127.0.0.1/mcp", "headers": {"A": "b"}, "env_http_headers": {"B": "PATH"}}
TOOL = kit.tool(
    schema={
        "type": "object",
        "properties": {"a": {"$ref": "#/$defs/a"}, "b": {"anyOf": [{"type": ["string"], "pattern": "a", "enum": [1]}]}},
        "required": ["a"],
        "$defs": {"a": {"type": "array", "items": {"type": "integer", "minimum": 1}, "description": "Some."}},
    },
    readOnlyHint=True,
)


def survives(read, inputs):
    """Each input is read or refused, and some are read."""
    accepted = 0
    for each in inputs:
        try:
            read(each)
            accepted += 1
        except ScError as error:
            assert error.message and error.fix
        except Exception as error:
            error.add_note(f"input: {each!r:.1500}")
            raise
    assert accepted


def as_files(sample, count):
    yield from damaged(json.dumps(sample, indent=1).encode(), count * ROUNDS // 4)
    yield from (json.dumps(each).encode() for each in reshaped(sample, count * ROUNDS))


def test_comments_and_last_commas_change_no_json_value():
    chance = random.Random(0)
    gaps = ["", " ", "\r\n", '/* " // */', "// , ] /*\n", "//\r", "/*\n*/"]
    for value in reshaped({"a//": ["/*", '\\",]', {"*/": 1}], "b": [[1, 2], {"c": ",}"}]}, 300 * ROUNDS):
        lines = json.dumps(value, indent=0).split("\n")
        lines = [line + "," * (after[0] in "]}") for line, after in zip(lines, [*lines[1:], " "], strict=True)]
        text = "".join(line + chance.choice(gaps) for line in lines)
        assert (json.loads(jsonc.as_json(text)), jsonc.as_json(text).count("\n")) == (value, text.count("\n"))
    with pytest.raises(ValueError, match="delimiter"):
        json.loads(jsonc.as_json("[1/**/2]"))


def test_the_config(tmp_path):
    def read(data):
        config.parse(data, "analyzer.toml")
        (tmp_path / "analyzer.toml").write_bytes(data)
        analyze(Request(str(tmp_path), only="secrets,sca"))

    trees.write(tmp_path, {"app/a.txt": "a"})
    survives(read, damaged(CONFIG, 60 * ROUNDS))


def test_the_hook_is_added_and_all_else_stays():
    item = precommit.entry("sc", None)

    def read(data):
        before, after = (yaml.safe_load(each) or {} for each in (data, precommit.with_hook(data, item)))
        assert set(obj(before, "ci").get("skip") or ()) <= set(obj(after, "ci").get("skip") or ())
        assert after | {"ci": None} == before | {"repos": [*(before.get("repos") or []), item], "ci": None}

    def parses(data):
        with suppress(ScError):
            return precommit.with_hook(data, item)

    survives(read, filter(parses, damaged(HOOKS, 100 * ROUNDS)))


def test_yaml_aliases_that_stand_for_billions_of_values(tmp_path):
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30))
    with pytest.raises(ScError, match="values"):
        precommit.with_hook(laughs.encode(), precommit.entry("sc", None))
    jobs = "on: push\njobs: {a: {steps: *a30, script: *a30}}\ntest: {script: *a30, extends: *a30}\nrepos: *a30\n"
    names = ".gitlab-ci.yml .github/workflows/ci.yml .pre-commit-config.yaml .circleci/config.yml azure-pipelines.yml"
    assert "CI-02" not in trees.passed(trees.graded(tmp_path, dict.fromkeys(names.split(), laughs + jobs)))


@pytest.fixture
def failing(repo):
    repo.commit({"analyzer.toml": 'pack = "command"\n[commands]\nlint = "echo a.txt:1:1: bad; false"\n', "a.txt": "a"})
    return Request(str(repo.root), only="lint")


def test_baselines(repo, failing):
    report = analyze(replace(failing, write_baseline=True))
    file = repo.root / baseline.PATH
    with ExitStack() as stack:
        change = open_job(failing, stack).change
        change = replace(change, head=Side(Tree({})))

        def read(data):
            file.write_bytes(data)
            baseline.apply(json.loads(json.dumps(report)), change, None, [])
            file.write_bytes(data)
            baseline.apply(json.loads(json.dumps(report)), change, baseline.load(change), [])

        survives(read, as_files(json.loads(file.read_bytes()), 100))


@pytest.mark.parametrize(("order", "sound_verdict"), [((1, 2), "pass"), ((2, 1), "fail")])
def test_saved_reports_and_shards(failing, tmp_path, order, sound_verdict):
    one, sound = (analyze(replace(failing, shard=f"{index}/2")) for index in order)
    assert sound["verdict"] == sound_verdict

    def read(data):
        (tmp_path / "report.json").write_bytes(data)
        report = read_report(str(tmp_path / "report.json"))
        gate.badge(report, grade=True)
        merged = merge({"damaged": report, "sound": json.loads(json.dumps(sound))})
        if sound["verdict"] == "fail":  # No damage to one shard's report may hide another's failure.
            assert verdict.exit_status(merged) != 0
        for name in ("md", "sarif", "gitlab", "pretty"):
            formats.render(merged, name)

    survives(read, as_files(one, 30))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(repo, failing, tmp_path, encoding):
    report, file = analyze(replace(failing, write_baseline=True)), repo.root / baseline.PATH
    file.write_text(file.read_text(), encoding, newline="\r\n")
    assert analyze(replace(failing, baseline=True))["baseline"]["known"] == 1
    (tmp_path / "saved").write_text(json.dumps(report), encoding)
    assert read_report(str(tmp_path / "saved"))["id"] == report["id"]


def test_a_server_s_arguments_are_not_misread_from_a_code_page(tmp_path):
    (tmp_path / "mcp.json").write_text('{"mcpServers": {"a": {"command": "srv", "args": ["café"]}}}', "cp1252")
    with pytest.raises(ScError, match="not text"):
        resolve(str(tmp_path / "mcp.json"), Options())


def test_both_readers_of_git_agree_on_any_name(repo):
    chance = random.Random(0)
    pieces = ["a", " ", "\t", "\n", '"', "\\", "é", "->", "!!", "#", "?", ":", "-", "\r", "\u2028", "x/"]
    names = sorted({"".join(chance.choices(pieces, k=3)) + "f" for _ in range(60 * ROUNDS)})
    base = repo.commit({".gitignore": "*.log\n"})
    repo.write(dict.fromkeys(names[::2], "1"))
    repo.git("add", "-A")
    head = repo.commit()
    repo.write(dict.fromkeys(names[::3], "22") | {f"{name}.log": "" for name in names if "/" not in name})
    location = Location(repo.root, repo.root / ".git")
    assert GitCli(location).differences(base, head) == Libgit(location).differences(base, head)
    repository = Repository(location)
    assert set(repository.staged()) == set(repository.head_tree) == {".gitignore", *names[::2]}
    assert set(repository.status.unstaged) == set(names[::3])
    assert set(repository.status.ignored) == {f"{name}.log" for name in names if "/" not in name}


def test_specs():
    texts = (data.decode(errors="replace") for data in damaged(SPEC, 300 * ROUNDS))
    survives(lambda text: (mentions.files(text), mentions.items(text)), texts)


@pytest.mark.parametrize("suffix", limits.LANGUAGES)
def test_source_files(repo, suffix):
    language = limits.LANGUAGES[suffix]
    real = {".py": "PYTHON", ".js": "SCRIPT", ".tsx": "SCRIPT", ".go": "GO", ".rs": "RUST", ".java": "JAVA"}
    sample = limits.text(language, [language.chained.join([language.branch] * 3), "".join(language.nested)])
    sample = getattr(weakened, real[suffix]) if suffix in real else sample
    pack, path = next(pack for pack in ALL if suffix in pack.suffixes), language.test
    repo.commit({path: sample})
    repo.write({path: ""})
    with ExitStack() as stack:
        opened = open_job(Request(str(repo.root), diff="HEAD"), stack)
        stack.enter_context(opened.runner.turn)

        def read(data):
            job = replace(opened, side=Side(Tree({path: (FILE, "1")}, lambda _: data)))
            assert all(each.line <= each.end_line and each.complexity > 0 for each in pack.functions(job, path))
            list(pack.declarations(job, path))
            weakening.check(job)

        survives(read, damaged(sample.encode(), 25 * ROUNDS))


@pytest.mark.parametrize(
    ("suffix", "shape", "says"),
    [
        (".js", "900 branches in a chain", None),
        (".go", "20,000 nested blocks", "is nested more than 4000 levels deep"),
        (".rs", "100,000 open brackets", "is nested"),
        (".py", "a line of 3 MB", "is larger than"),
    ],
)
def test_past_a_limit_the_file_is_named(tmp_path, monkeypatch, suffix, shape, says):
    monkeypatch.setattr("scorecard.packs.python.syntax.MAX_BYTES", 1 << 20)
    language = limits.LANGUAGES[suffix]
    limits.commit_sound(tmp_path, suffix)
    limits.write(tmp_path, {f"code{suffix}": limits.text(language, limits.SHAPES[shape](language))})
    errors = limits.read_by_every_check(tmp_path, suffix)
    assert {error.startswith(f"code{suffix} {says}") for error in errors} == ({True} if says else set())


def test_the_files_that_the_harness_reads(tmp_path):
    files = trees.COMPLETE | {
        ".gitlab-ci.yml": ".t: &t\n  script: [pytest]\ntest:\n  <<: *t\n  extends: .t\n  rules: [{when: manual}]\n",
        ".pre-commit-config.yaml": HOOKS.decode(),
        "package.json": '{"scripts": {"test": "npm run a", "a": "jest"}, "devDependencies": {"jest": "1"}}',
        ".harness-score.json": '{"rules": {"CI-01": "off"}, "scan": {"excludePaths": ["a"]}, "gate": "maturity"}',
    }

    def versions(text, seed):
        reshapes = text.startswith("{") and seed % 2
        values = reshaped(json.loads(text), 1, seed) if reshapes else damaged(text.encode(), 1, seed)
        return json.dumps(next(values)) if reshapes else next(values)

    changed = ({name: versions(text, seed) for name, text in files.items()} for seed in range(20 * ROUNDS))
    survives(lambda each: trees.graded(tmp_path, each), changed)


def test_mcp_configs(tmp_path):
    def read(data):
        (tmp_path / "mcp.json").write_bytes(data)
        resolve(f"{tmp_path}/mcp.json#a", Options())  # Which starts and asks nothing.

    for entry in (SERVER, HOSTED):
        survives(read, as_files({"mcpServers": {"a": entry}}, 100))


def test_mcp_tool_lists():
    def read(content):
        if lists := saved_lists(content):
            report = kit.judge(*lists["tools"], **{key: lists[key] for key in lists.keys() - {"tools"}})
            schema.validate_report("mcp", Redactor([]).value(report))

    sample = {"tools": [TOOL | {"outputSchema": TOOL["inputSchema"]}], "prompts": [{"name": "a"}], "resources": [{}]}
    survives(read, reshaped(sample | {"serverInfo": {"name": "a", "version": "1"}}, 40 * ROUNDS))


def test_a_model_s_replies(repo, monkeypatch):
    repo.commit({"a.py": "x = 1\n"})
    calls = [{"id": "1", "function": {"name": tool["function"]["name"], "arguments": ""}} for tool in review.TOOLS]
    arguments = {"path": "a.py", "symbol": "x", "start_line": 1, "end_line": 2, "heading": "a"}
    answer = {"gaps": [{"item": "a", "detail": "b"}], "notes": ["c"]}
    with ExitStack() as stack:
        job = open_job(Request(str(repo.root)), stack)

        def read(script):
            first, given, last = (script.get(key) if isinstance(script, dict) else script for key in "abc")
            with suppress(LookupError, TypeError):
                for call in first["tool_calls"]:
                    call["function"]["arguments"] = json.dumps(given)
            messages = [{"content": json.dumps(last)}] * 2 + [first]
            replies = [json.dumps({"choices": [{"message": each}]}).encode() for each in messages]
            monkeypatch.setattr(chat.Chat, "_post", lambda *_: (200, "", replies.pop()))
            assert review.check(job, None, "an intent", True).section["status"] in ("ran", "skipped")

        survives(read, reshaped({"a": {"tool_calls": calls}, "b": arguments, "c": answer}, 60 * ROUNDS))
