"""The manual is true: its examples run, or pass the validator of whatever reads them."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
import yaml

from scorecard import cli
from scorecard.base import schema
from scorecard.job import config
from scripts.reference import pages
from tests.support import BIN, ROOT, need

PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [
        ROOT / "README.md",
        ROOT / "CHANGELOG.md",
        ROOT / "scorecard/agents/SKILL.md",
        *ROOT.glob("docs/**/*.md"),
    ]
}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
SHIPPING = "src/shop/shipping.py"


def blocks(kind, only=None):
    return [
        (path, text)
        for path, page in sorted(PAGES.items())
        for language, text in FENCE.findall(page)
        if language == kind and only in (None, path.name)
    ]


def spans(page):
    return re.findall(r"`([^`\n]+)`", FENCE.sub("", page))


def sc_commands(text):
    """The words after each `sc` that starts a command."""
    found = re.findall(r"(?:^ *|^\$ |\.venv/bin/|exec )(?:sc|scorecard) ([a-z][^\n]*?)(?= [>|&#]|$)", text, re.M)
    return [shlex.split(command) for command in found]


def test_the_references_are_current():
    outdated = [path.name for path, text in pages().items() if path.read_text(encoding="utf-8") != text]
    assert not outdated, "Run `python -m scripts.reference`."


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_headings_and_every_page_has_one():
    reached = set()
    for path, page in PAGES.items():
        prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page))
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (path.parent / name).resolve() if name else path
            assert target.exists() and (not anchor or anchor in anchors(PAGES[target])), f"{path}: {name}#{anchor}"
            reached |= {target} - {path}
    assert set(ROOT.glob("docs/**/*.md")) - reached == set()


def parser_of(name):
    parser = argparse.ArgumentParser(prog=f"sc {name}", allow_abbrev=False)
    import_module(f"scorecard.cli.{name}").configure(parser)
    return parser


def flags(parser):
    for action in parser._actions:
        yield from action.option_strings[-1:]
        for inner in action.choices.values() if isinstance(action.choices, dict) else ():
            yield from flags(inner)


def test_every_command_that_is_named_exists_and_every_flag_has_a_page():
    known = {name: set(flags(parser_of(name))) for name in cli.COMMANDS}
    written = [(path, text) for path, page in PAGES.items() for text in spans(page)] + blocks("sh") + blocks("console")
    for path, (name, *words) in [(path, command) for path, text in written for command in sc_commands(text)]:
        own = words[: words.index("--")] if "--" in words else words
        assert {word for word in own if word.startswith("--")} <= known[name], f"{path}: sc {name} {words}"
    named = set(re.findall(r"--[a-z-]+", " ".join(PAGES.values())))
    assert {(name, flag) for name in known for flag in known[name] - named - {"--help", "--action"}} == set()


@pytest.fixture
def shop(repo):
    shutil.copytree(
        ROOT / "examples/shop", repo.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__py*__")
    )
    repo.git("add", "-A")
    repo.commit()
    return repo


def unchanging(text):
    return re.sub(r"  [0-9a-f]{7}  |  [\d.]+ s$", "  ", text.strip(), flags=re.MULTILINE)


def test_the_readme_shows_what_is_printed(shop):
    assert shop.analyze().exit == 0
    shop.stage({SHIPPING: (shop.root / SHIPPING).read_text().replace("* 2", "* 3")})
    command, _, shown = blocks("console", "README.md")[0][1].partition("\n")
    printed = shop.sc(*sc_commands(command)[0], "--format", "pretty").stdout
    assert unchanging(printed) == unchanging(shown)


@pytest.mark.parametrize("page", ["baseline.md", "imports.md", "mutation.md", "reports.md", "secrets.md"])
def test_a_page_s_commands_run(shop, page):
    """The other pages' commands need a server, a model or Docker."""
    shop.git("switch", "-qc", "work")
    shop.commit({"list.txt": f"{SHIPPING}\n"})
    commands = [command for _, text in blocks("sh", page) for command in sc_commands(text)]
    assert commands
    for command in commands:
        done = shop.sc(*command)
        assert done.returncode == 0, f"sc {command}: {done.stdout}{done.stderr}"


def test_config_examples_are_valid():
    for path, text in blocks("toml"):
        assert config.parse(text.encode(), path.name).warnings == ()
    for path, text in blocks("json"):
        value = json.loads(text)
        assert path.name != "harness.md" or not list(schema.errors("harness-config", value))


def test_hook_examples_name_our_hooks_at_a_ref_that_exists():
    hooks = {hook["id"] for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())}
    examples = [yaml.safe_load(text) for _, text in blocks("yaml") if "hooks:" in text]
    assert examples
    for example in examples:
        (entry,) = example if isinstance(example, list) else example["repos"]
        assert entry["rev"] == "main" and {hook["id"] for hook in entry["hooks"]} <= hooks
    assert set(re.findall(r"OWNER/scorecard[/\w]*@([\w.]*\w)", " ".join(PAGES.values()))) == {"main"}


def as_workflow(text):
    """An example may be a whole workflow, one job, or steps."""
    value = yaml.safe_load(text)
    if "jobs" in value:
        return text
    job = {"steps": value} if isinstance(value, list) else value
    return yaml.safe_dump({"on": "push", "jobs": {"a": {"runs-on": "ubuntu-latest", **job}}})


def test_workflow_examples_pass_actionlint_with_our_own_actions(repo):
    actions = [ROOT / "Dockerfile", ROOT / "action.yml", *ROOT.glob("*/action.yml")]
    repo.write({str(path.relative_to(ROOT)): path.read_bytes() for path in actions})
    for number, (path, text) in enumerate(block for block in blocks("yaml") if "uses:" in block[1]):
        local = re.sub(r"OWNER/scorecard/?(\w*)@\S+", r"./\1", text)
        repo.write({f".github/workflows/{path.stem}-{number}.yml": as_workflow(local)})
    done = subprocess.run([need("actionlint")], cwd=repo.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_architecture_page_names_files_that_exist():
    for name in spans(PAGES[ROOT / "docs/architecture.md"]):
        if re.fullmatch(r"[\w.]+/[\w./]*|\w+\.py", name):
            assert (ROOT / name).exists() or (ROOT / "scorecard" / name).exists(), name


def test_following_the_architecture_page_adds_a_pack_a_gate_and_a_format(repo, tmp_path):
    need("perl")
    copy = tmp_path / "copy"
    for name in ("scorecard", "schemas"):
        shutil.copytree(ROOT / name, copy / name)
    for _, text in blocks("python", "architecture.md"):
        (copy / text.split()[1]).parent.mkdir(exist_ok=True)
        (copy / text.split()[1]).write_text(text, encoding="utf-8")
    for _, text in blocks("diff", "architecture.md"):
        file = copy / text.split()[1]
        for old, new in re.findall(r"^-(.*)\n((?:\+.*\n)+)", text, re.MULTILINE):
            source = file.read_text(encoding="utf-8")
            assert source.count(old) == 1, old
            file.write_text(source.replace(old, re.sub(r"(?m)^\+", "", new).rstrip()), encoding="utf-8")
    repo.commit({"cpanfile": "", "old.pl": "print 1; # TODO\n"})
    repo.stage({"bad.pl": "use strict;\nprint $nowhere;\n", "old.pl": "# TODO: more\n\nprint 1; # TODO\n"})
    env = os.environ | {"PYTHONPATH": str(copy), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    argv = [sys.executable, "-m", "scorecard", "analyze", "--staged", "--format", "lines"]
    done = subprocess.run(argv, cwd=repo.root, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (
        1,
        "bad.pl:2: compile.error\nold.pl:1: todo.left\n",
        "",
    )


@pytest.mark.parametrize(
    ("words", "meant"),
    [(["analyse", "."], "sc analyze ."), (["--staged"], "sc analyze --staged"), (["."], "sc analyze .")],
)
def test_a_wrong_command_names_the_likely_one(capsys, words, meant):
    assert cli.main(words) == 2
    assert f"`{meant}`" in capsys.readouterr().err


def test_a_flag_may_be_abbreviated(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["--vers"])
    assert capsys.readouterr().out.startswith("sc ")
