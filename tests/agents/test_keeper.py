"""The ESLint that stays loaded between an agent's edits answers as a cold one does, and ends when it should."""

import os
import signal
import socket
import stat
import time
from pathlib import Path

import pytest
from pytest import param

from scorecard.agents import keeper
from tests.agents.test_hooks import Agent
from tests.packs.test_node import TOOLS, install, package
from tests.support import need

pytestmark = pytest.mark.skipif(os.name != "posix", reason="ESLint starts cold on Windows")

# Its rule remembers what it has read, as real plugins do. Each process that loads it leaves its id in a file.
SETTINGS = """
import fs from "node:fs";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import shared from "./conf/shared.js";
import installed from "words";

fs.appendFileSync(process.env.STARTS, `${process.pid}\\n`);
let banned;
const create = (context) => ({
  Identifier(node) {
    banned ??= [shared, installed, READ].flat();
    if (banned.includes(node.name)) context.report({ node, message: `${node.name} is banned` });
  },
});
export default [{ plugins: { own: { rules: { ban: { create } } } }, rules: { "own/ban": 2, "no-debugger": 2 } }];
"""
OPTIONAL = "(() => { try { return createRequire(import.meta.url)('./conf/local.cjs'); } catch {} })()"
FILES = {
    ".gitignore": "node_modules\n",
    "package.json": package(),
    "conf/shared.js": "export default 'old';\n",
    "conf/words/first": "",
    "conf/word.txt": "first",
    "src/a.js": "export const old = 1;\n",
    "node_modules/words/package.json": package("words", main="index.js"),
    "node_modules/words/index.js": "export default 'first';\n",
    "node_modules/words/other.js": "export default 'fresh';\n",
}


class Session:
    def __init__(self, repo, starts, read, files):
        install(repo, "eslint")
        self.repo, self.starts = repo, starts
        self.hook = Agent(repo, "claude", FILES | {"eslint.config.js": SETTINGS.replace("READ", read)} | files)
        self.hook("start")
        wait_for(lambda: len(self.started) >= 2)  # On the work tree and on the base.

    @property
    def started(self):
        return [int(pid) for pid in self.starts.read_text().split()]

    @property
    def used(self):
        return [int(pid) for pid in self.starts.with_suffix(".used").read_text().split()]

    @property
    def address(self):
        return next(self.repo.root.glob(".git/scorecard-sessions/*.socket"))

    def edit(self, line):
        """The findings that the agent hears of."""
        self.repo.write({"src/a.js": FILES["src/a.js"] + line})
        reason = self.hook("edit", tool_input={"file_path": "src/a.js"}).get("reason", "")
        return [each.removeprefix("- src/a.js:") for each in reason.splitlines() if each[0] == "-"]


@pytest.fixture
def begin(repo, tmp_path, monkeypatch):
    (starts := tmp_path / "starts").touch()
    monkeypatch.setenv("STARTS", str(starts))
    yield lambda read="[]", files=None: Session(repo, starts, read, files or {})
    for address in repo.root.glob(".git/scorecard-sessions/*.socket"):
        keeper.end(address)


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_edits_start_no_eslint_and_the_end_leaves_none(begin, monkeypatch):
    monkeypatch.setenv("CLAUDE_ENV_FILE", "only the first hook has it")
    session = begin()
    monkeypatch.delenv("CLAUDE_ENV_FILE")
    assert session.edit("debugger;\n") == ["2: no-debugger: Unexpected 'debugger' statement."]
    assert session.edit("export const fresh = 2;\n") == []
    assert session.edit("export const first = 2;\n") == ["2: own/ban: first is banned"]
    assert session.edit("export const = 2;\n") == ["2: SyntaxError: Unexpected token '='"]
    assert len(session.started) == 2 and all(map(is_alive, session.started))
    assert [stat.S_IMODE(each.stat().st_mode) for each in (session.address, session.address.parent)] == [0o600, 0o700]
    assert session.hook("end") == {}
    wait_for(lambda: not any(map(is_alive, session.started)))


@pytest.mark.parametrize(
    ("read", "change"),
    [
        param("[]", {"eslint.config.js": SETTINGS.replace("READ", "'fresh'")}, id="settings"),
        param("[]", {"conf/shared.js": "export default 'fresh';\n"}, id="a module that they import"),
        param("[]", {"node_modules/words/index.js": "export default 'fresh';\n"}, id="an installed module"),
        param("[]", {"node_modules/words/package.json": package("words", main="other.js")}, id="its manifest"),
        param("fs.readFileSync('conf/word.txt', 'utf8')", {"conf/word.txt": "fresh"}, id="a file"),
        param("fs.readdirSync('conf/words')", {"conf/words/fresh": ""}, id="a folder"),
        param("fs.existsSync('conf/strict') && 'fresh'", {"conf/strict": ""}, id="a file that was absent"),
        param(OPTIONAL, {"conf/local.cjs": "module.exports = 'fresh';"}, id="a module that was absent"),
        param("/fresh/.exec(fs.readFileSync('src/a.js', 'utf8'))", {}, id="the edited file, read by a plugin"),
        param("`${execFileSync('cat', ['conf/word.txt'])}`", {"conf/word.txt": "fresh"}, id="read by a child"),
    ],
)
def test_nothing_stale_is_used(begin, read, change):
    session = begin(read)
    assert session.edit("// Nothing.\n") == []
    session.repo.write(change)
    assert session.edit("export const fresh = 2;\n") == ["2: own/ban: fresh is banned"]


@pytest.mark.parametrize(
    "read",
    [
        param("/fresh/.exec(fs.readFileSync('src/a.js', 'utf8'))", id="a plugin reads the edited file"),
        param("new Worker('', { eval: true }) && 'fresh'", id="a plugin uses a thread"),
    ],
)
def test_the_next_eslint_is_loaded_ahead_of_the_edit(begin, read):
    session = begin(f"{read}, fs.appendFileSync(process.env.STARTS + '.used', `${{process.pid}} `)")
    # On each side: the first, one that fails to prepare by linting, and the spare.
    wait_for(lambda: len(session.started) == 6)
    before = session.started
    assert session.edit("export const fresh = 2;\n") == ["2: own/ban: fresh is banned"]
    assert set(session.used) <= set(before)
    wait_for(lambda: len(session.started) > 6)
    session.hook("end")
    wait_for(lambda: not any(map(is_alive, session.started)))


TYPED = """
import fs from "node:fs";
import typescript from "typescript-eslint";

fs.appendFileSync(process.env.STARTS, `${process.pid}\\n`);
const seen = new WeakSet();
function create({ sourceCode }) {
  const library = sourceCode.parserServices.program.getSourceFiles().find((each) => /lib.es5/.test(each.fileName));
  if (!seen.has(library)) fs.appendFileSync(`${process.env.STARTS}.used`, `${process.pid} `);
  seen.add(library);
  return {};
}
export default [{
  files: ["src/*.ts"],
  languageOptions: { parser: typescript.parser, parserOptions: OPTIONS },
  plugins: { ts: typescript.plugin, own: { rules: { count: { create } } } },
  rules: { "ts/no-floating-promises": 2, "own/count": 2 },
}];
"""


@pytest.mark.parametrize("options", ["{ project: 'tsconfig.json' }", "{ projectService: true }"])
def test_the_program_of_rules_that_need_types_is_kept_and_follows_every_edit(begin, repo, options):
    if not (TOOLS / "typescript-eslint").exists():
        need("typescript-eslint")  # It has no program, so this skips or fails.
    (repo.root / "node_modules").mkdir()
    (repo.root / "node_modules/typescript-eslint").symlink_to(TOOLS / "typescript-eslint")
    plain, waits = "export function save() {}\n", "export async function save() {}\n"
    uses = 'import { save } from "./b";\n'
    files = {"eslint.config.js": TYPED.replace("OPTIONS", options), "src/a.ts": uses, "src/b.ts": plain}
    session = begin(files=files | {"tsconfig.json": '{"compilerOptions": {"lib": ["es2020"], "types": []}}'})

    def floats(text, path="src/a.ts"):
        repo.write({path: f"{text}// {time.time_ns()}\n"})
        return "no-floating-promises" in session.hook("edit", tool_input={"file_path": path}).get("reason", "")

    wait_for(lambda: session.starts.with_suffix(".used").exists() and len(session.used) == 2)
    assert not floats(uses + "save();\n")
    assert not floats(waits, "src/b.ts")
    assert floats(uses + "save();\n")
    repo.write({"src/b.ts": plain})  # No hook hears of an edit by the shell.
    assert not floats(uses + "save();\n")
    assert session.used.count(session.started[0]) == 1  # The program was built once.
    repo.write({"src/c.ts": waits})
    assert floats(uses.replace("./b", "./c") + "save();\n")
    repo.write({"src/c.ts": plain})  # The program read this one itself.
    assert not floats(uses.replace("./b", "./c") + "save();\n")
    repo.write({"src/b.ts": waits})
    assert floats(uses + "save();\n")
    (repo.root / "src/b.ts").unlink()
    assert not floats(uses + "save();\n")


def test_files_that_import_the_edited_one_are_left_to_the_stop(begin):
    logs = "fs.appendFileSync(process.env.STARTS + '.words', `${context.filename} `);\n    banned ??="
    settings = SETTINGS.replace("READ", "[] /* import/named */").replace("banned ??=", logs)
    session = begin(files={"eslint.config.js": settings, "src/b.js": 'export { old } from "./a.js";\n'})
    session.edit("debugger;\n")
    (words := session.starts.with_suffix(".words")).write_text("")
    assert len(session.edit("debugger; // Again.\n")) == 1
    assert words.read_text() == f"{session.repo.root}/src/a.js "  # Nor is the unchanged base linted again.
    session.hook("stop")
    assert "b.js" in words.read_text()


def test_only_the_products_code_is_linted_ahead(begin):
    session = begin("fs.appendFileSync(process.env.STARTS + '.words', process.argv.join(' '))")
    words = session.starts.with_suffix(".words").read_text()
    assert "src/a.js" in words and "conf/shared.js" not in words


def test_a_spare_that_has_gone_stale_is_not_used(begin):
    session = begin("new Worker('', { eval: true }) && []")
    wait_for(lambda: len(session.started) == 6)
    session.repo.write({"conf/shared.js": "export default 'fresh';\n"})
    assert session.edit("export const fresh = 2;\n") == ["2: own/ban: fresh is banned"]


def test_another_environment_or_an_install_gets_another_process(begin, monkeypatch):
    session = begin("process.env.WORD")
    monkeypatch.setenv("WORD", "fresh")
    assert session.edit("export const fresh = 2;\n") == ["2: own/ban: fresh is banned"]
    session.repo.write({"node_modules/.package-lock.json": "{}"})
    before = len(session.started)
    assert session.edit("// Nothing.\n") == [] and len(session.started) == before + 2


def test_a_dead_eslint_or_keeper_loses_no_finding(begin):
    session = begin()
    session.edit("// Nothing.\n")
    os.kill(session.started[0], signal.SIGKILL)
    assert len(session.edit("debugger;\n")) == 1
    address = session.address
    keeper.end(address)
    address.touch()  # As a keeper that was killed leaves it: nothing listens.
    assert len(session.edit("debugger; // Again.\n")) == 1
    assert keeper.is_running(address)


def test_a_busy_eslint_is_not_waited_for(begin):
    session = begin()
    session.edit("// Nothing.\n")
    os.kill(session.started[0], signal.SIGSTOP)
    assert session.edit("debugger;\n") == []  # The hook runs out of time.
    assert len(session.edit("debugger; // Again.\n")) == 1


def test_a_stop_starts_eslint_cold(begin):
    session = begin()
    session.edit("debugger;\n")
    assert "no-debugger" in session.hook("stop")["reason"] and len(session.started) == 4


def test_an_idle_keeper_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "IDLE_SECONDS", 0.1)
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        listener.listen()
        keeper.serve(listener, Path("socket"), Path("socket").stat().st_ino)
    assert not Path("socket").exists()


def test_a_project_without_eslint_gets_no_keeper(repo):
    Agent(repo, "claude", {"package.json": package()})("start")
    assert not list(repo.root.glob(".git/scorecard-sessions/*.socket"))
