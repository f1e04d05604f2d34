"""With any mix of ignored, untracked and partly staged files, and tests that write, move and delete them:

- the user's folder after `sc` holds nothing worse than after the plain test command;
- the verdict is that of a fresh checkout with the same ignored files.

CHECKOUT_ROUNDS=40 tries more.
"""

import json
import os
import random
import shutil
import subprocess
import sys

import pytest

from tests.support import Repo, need

ROUNDS = int(os.environ.get("CHECKOUT_ROUNDS", 4))
IGNORED = (".env", "dev.db", "var/a.dat", "var/deep/b.dat", "data/local.dat", "../shared/c.dat")
TRACKED = ("data/one.cfg", "data/two.cfg")
UNTRACKED = ("notes.txt", "data/new.cfg", "rates.csv")
NOT_DATA = {".git", ".sc", "__pycache__", ".pytest_cache"}

PYTHON = """\
import json, os, shutil
from pathlib import Path

def test_steps():
    for verb, path, text in json.loads('STEPS'):
        if verb == "need":
            assert Path(path).read_text() == text
        elif verb == "count":
            assert str(len(os.listdir(path))) == text
        elif not os.path.exists(path):
            continue
        elif verb == "write":
            Path(path).write_text(text)
        elif verb == "move":
            os.rename(path, text)
        elif verb == "delete":
            shutil.rmtree(path) if os.path.isdir(path) else os.unlink(path)
        elif verb == "copy":
            os.system(f"cp -R {path} {text}")
"""
NODE = """\
const fs = require('node:fs'), assert = require('node:assert'), { execSync } = require('node:child_process');
require('node:test')('steps', () => {
  for (const [verb, path, text] of STEPS) {
    if (verb === 'need') assert.equal(fs.readFileSync(path, 'utf8'), text);
    else if (verb === 'count') assert.equal(String(fs.readdirSync(path).length), text);
    else if (!fs.existsSync(path)) continue;
    else if (verb === 'write') fs.writeFileSync(path, text);
    else if (verb === 'move') fs.renameSync(path, text);
    else if (verb === 'delete') fs.rmSync(path, { recursive: true });
    else if (verb === 'copy') execSync(`cp -R ${path} ${text}`);
  }
});
"""
GO = """\
package shop

import ("encoding/json"; "fmt"; "os"; "os/exec"; "testing")

func TestSteps(t *testing.T) {
	var steps [][3]string
	json.Unmarshal([]byte(`STEPS`), &steps)
	for _, step := range steps {
		verb, path, text := step[0], step[1], step[2]
		_, missing := os.Stat(path)
		switch {
		case verb == "need":
			if data, _ := os.ReadFile(path); string(data) != text { t.Fatal(path) }
		case verb == "count":
			if all, _ := os.ReadDir(path); fmt.Sprint(len(all)) != text { t.Fatal(path) }
		case missing != nil:
		case verb == "write": os.WriteFile(path, []byte(text), 0o644)
		case verb == "move": os.Rename(path, text)
		case verb == "delete": os.RemoveAll(path)
		case verb == "copy": exec.Command("cp", "-R", path, text).Run()
		}
	}
}
"""
LANGUAGES = {
    "python": (
        {"pyproject.toml": '[project]\nname = "shop"\n'},
        ("test_steps.py", PYTHON),
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"],
    ),
    "node": ({"package.json": '{"scripts": {"test": "node --test"}}'}, ("steps.test.js", NODE), ["node", "--test"]),
    "go": (
        {"go.mod": "module shop\n\ngo 1.21\n", "shop.go": "package shop\n"},
        ("steps_test.go", GO),
        ["go", "test", "-count=1", "-vet=off"],
    ),
}


def without_listing(source):
    """A test that lists no folder can run in place beside an untracked note."""
    return source.replace("os.listdir", "str").replace("fs.readdirSync", "String").replace("os.ReadDir", "os.ReadFile")


def steps_for(chance, root):
    """First what the test needs of the user's folder, then what it does to it."""
    present = [path for path in (*IGNORED, *TRACKED, *UNTRACKED[1:]) if (root / path).exists()]
    steps = [["need", path, (root / path).read_text()] for path in chance.sample(present, 2)]
    if chance.random() < 0.3:
        steps.append(["count", "data", str(len(os.listdir(root / "data")))])
    for _ in range(3):
        file = chance.choice([*IGNORED, *TRACKED])
        steps += chance.choice(
            [
                [["write", file, "spoilt"]],
                [["delete", chance.choice([file, "var"]), ""]],
                [["move", file, "moved.dat"]],
                [["copy", file, "saved.dat"], ["write", file, "spoilt"], ["move", "saved.dat", file]],
                [["copy", "var", "twin"], ["write", "twin/a.dat", "spoilt"], ["delete", "twin", ""]],
                [["copy", "../shared", "twin"], ["write", "twin/c.dat", "spoilt"], ["delete", "twin", ""]],
            ]
        )
    return steps


def files_in(root):
    """With those of its neighbour."""
    files = {os.path.relpath(file, root): file for file in root.parent.rglob("*") if file.is_file()}
    return {path: file.read_bytes() for path, file in files.items() if NOT_DATA.isdisjoint(path.split("/"))}


def backup_steps(chance, root):
    """Once `rule` has changed, the test fails before it can put its backup back."""
    file = chance.choice([each for each in IGNORED if (root / each).exists()])
    return [["copy", file, "saved.dat"], ["write", file, "spoilt"], ["need", "rule", "1"], ["move", "saved.dat", file]]


def with_steps(source, steps):
    text = source if any(step[0] == "count" for step in steps) else without_listing(source)
    return text.replace("STEPS", json.dumps(steps))


def reset(repo, chance):
    repo.git("reset", "-q", "--hard")
    repo.git("clean", "-qfdx", "-e", ".sc")
    repo.write({path: f"mine {chance.randrange(2)}" for path in IGNORED if chance.random() < 0.8})


def disarrange(repo, chance, number):
    """Every other round can run in place."""
    repo.stage({chance.choice(TRACKED): f"staged {number}"})
    untracked = ["notes.txt"] if number % 2 else [path for path in UNTRACKED if chance.random() < 0.5]
    repo.write(dict.fromkeys(untracked, "untracked"))
    if not number % 2 and chance.random() < 0.5:
        repo.write({chance.choice(TRACKED): "unstaged"})


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_harm_and_the_verdict_of_a_fresh_checkout(tmp_path, monkeypatch, language):
    repo = Repo(tmp_path / "user" / "shop")
    files, (test_file, source), plain = LANGUAGES[language]
    need(plain[0])
    monkeypatch.setenv("GOCACHE", os.environ.get("GOCACHE") or os.path.expanduser("~/.cache/go-build"))
    chance, verdicts = random.Random(f"{language} 1"), set()
    repo.commit(files | dict.fromkeys(TRACKED, "first") | {".gitignore": ".env\n*.db\n*.dat\nvar/\n__pycache__/\n"})
    for number in range(ROUNDS):
        reset(repo, chance)
        breaks_old_test = number % 4 == 1
        steps = backup_steps(chance, repo.root) if breaks_old_test else [["write", each, "wiped"] for each in IGNORED]
        repo.commit({test_file: with_steps(source, steps), "rule": "1"})
        disarrange(repo, chance, number)
        if breaks_old_test:
            repo.stage({"rule": "2"})
        else:  # The base's test destroys data, and the commit's has other steps.
            steps = steps_for(chance, repo.root)
            repo.stage({test_file: with_steps(source, steps)})
        before = files_in(repo.root)
        twin, fresh = (tmp_path / f"{name}{number}" / "shop" for name in ("twin", "fresh"))
        shutil.copytree(repo.root.parent, twin.parent, ignore=shutil.ignore_patterns(*NOT_DATA))
        repo.git("checkout-index", "--all", f"--prefix={fresh}/")
        for path in before.keys() & IGNORED:
            (fresh / path).parent.mkdir(parents=True, exist_ok=True)
            (fresh / path).write_bytes(before[path])
        passes = [subprocess.run(plain, cwd=each, capture_output=True).returncode == 0 for each in (twin, fresh)]

        report = repo.analyze("--staged", "--only", "tests,crap")
        assert report.exit == (0 if passes[1] else 1), (steps, report["findings"])
        assert files_in(repo.root) in (before, files_in(twin)), steps
        verdicts.add(report.exit)
    assert verdicts == {0, 1}
