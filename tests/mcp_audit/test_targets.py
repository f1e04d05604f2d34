import io
import json
import sys
import tarfile
import zipfile

import pytest

from scorecard.base.errors import ScError
from scorecard.mcp_audit.audit import audit
from scorecard.mcp_audit.model import Options
from scorecard.mcp_audit.targets import expand, resolve, venvs
from tests.mcp_audit.kit import SCRIPTED, endpoint, scores, tool
from tests.support import need

NODE_SERVER = """
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method} = JSON.parse(line);
  const result = {initialize: {protocolVersion: "2025-11-25"}, "tools/list": {tools: [{name: "a_get"}]}}[method];
  if (id) console.log(JSON.stringify({jsonrpc: "2.0", id, ...(result ? {result} : {error: {code: -32601}})}));
});
"""
PYTHON_SERVER = SCRIPTED.read_text()


@pytest.fixture
def args(server):
    return Options(args=(str(server(tools=[tool()]).file),))


def audited(subject, options=Options()):  # noqa: B008
    report = audit(str(subject), options).report
    assert report["server"]["tools"] == 1
    return report["target"]["displayName"], report["target"].get("version"), scores(report)["smoke_test"]


@pytest.mark.parametrize("subject", ["", "dist/main.js", "package.json"])
def test_a_node_project(repo, subject):
    need("node")
    manifest = {"name": "demo", "version": "1.2.3", "bin": {"demo": "dist/main.js"}, "scripts": {"test": "jest"}}
    repo.write(
        {"package.json": json.dumps(manifest), "dist/main.js": NODE_SERVER, "dist/package.json": '{"type": "commonjs"}'}
    )
    assert audited(repo.root / subject) == ("demo", "1.2.3", 7)


@pytest.mark.parametrize(
    ("subject", "files"),
    [
        (
            "",
            {
                "src/demo/cli.py": PYTHON_SERVER,
                "scripts": '[project.scripts]\nother = "x:y"\ndemo-mcp = "demo.cli:main"',
            },
        ),
        ("", {"demo/__main__.py": PYTHON_SERVER}),
        ("", {"server.py": PYTHON_SERVER}),
        ("app/run.py", {"app/run.py": PYTHON_SERVER}),
    ],
)
def test_a_python_project(repo, args, subject, files):
    manifest = '[project]\nname = "demo"\nversion = "2"\ndependencies = ["pytest>=1"]\n' + files.get("scripts", "")
    repo.write({**files, "pyproject.toml": manifest, "tests/test_demo.py": ""})
    assert audited(repo.root / subject, args) == ("demo", "2", 7)


def test_a_project_s_own_environment_comes_first(repo):
    repo.write({"server.py": "", "pyproject.toml": '[project]\ndependencies = ["x"]', ".venv/pyvenv.cfg": ""})
    assert resolve(str(repo.root), Options()).argv[0].startswith(str(repo.root / ".venv"))


@pytest.mark.parametrize(
    ("command", "own"),
    [
        ("python app.py", True),
        ("python -m app", True),
        ("go run .", True),
        ("npx -y other .", False),
        ("python -m other", False),
    ],
)
def test_a_command_is_credited_only_with_its_own_project(repo, monkeypatch, command, own):
    repo.write({"pyproject.toml": "", "app.py": ""})
    monkeypatch.chdir(repo.root)
    assert (resolve("", Options(args=tuple(command.split()))).package == repo.root) == own


def test_an_installed_program_is_not_credited_with_the_project_around_it(repo, monkeypatch):
    programs = ["out/server", ".venv/bin/other", "node_modules/x/cli.js"]
    repo.write(dict.fromkeys([*programs, "go.mod", ".venv/pyvenv.cfg"], "") | {"node_modules/x/package.json": "{}"})
    for name in programs:
        (repo.root / name).chmod(0o755)
    (repo.root / "link").symlink_to(programs[-1])
    monkeypatch.chdir(repo.root)
    found = [resolve("", Options(args=(name,))).package for name in (*programs[:2], "./link")]
    assert found == [repo.root, None, repo.root / "node_modules/x"]


@pytest.fixture
def npm(host, monkeypatch, tmp_path):
    """A registry on loopback. Each package's install script would leave a file behind."""
    need("npm")
    for name, value in {"registry": host.url, "cache": tmp_path / "npm", "update_notifier": "false"}.items():
        monkeypatch.setenv(f"npm_config_{name}", str(value))

    def publish(name, **fields):
        scripts = {"postinstall": f"touch {tmp_path}/ran"}
        manifest = {"name": name, "version": "1.0.0", "main": "index.js", "scripts": scripts, **fields}
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for path, text in {"package.json": json.dumps(manifest), "index.js": NODE_SERVER}.items():
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        release = manifest | {"dist": {"tarball": f"{host.url}/{name}.tgz"}}
        host.routes[f"/{name}.tgz"] = packed.getvalue()
        host.routes[f"/{name}"] = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}

    yield publish
    assert not (tmp_path / "ran").exists()


def test_an_npm_package_is_installed_once_and_without_scripts(npm, host):
    npm("demo")
    assert audited("demo") == ("demo", "1.0.0", 0)
    host.requests.clear()
    assert audited("npm:demo@1.0.0") == ("demo", "1.0.0", 0)
    assert host.requests == []


@pytest.fixture
def github(repo, monkeypatch):
    """github.com/octo/demo is `repo`, and git may use no other transport."""
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    repo.git("config", "--global", f"url.{repo.root}.insteadOf", "https://github.com/octo/demo.git")
    return repo


@pytest.mark.parametrize(("home", "version"), [("octo/demo", "1.0.0"), ("stranger/demo", "9.0.0")])
def test_a_repository_s_package_is_used_only_if_it_points_back(github, npm, home, version):
    npm("demo", repository={"url": f"git+https://github.com/{home}.git"})
    npm("helper")
    manifest = {"name": "demo", "version": "9.0.0", "dependencies": {"helper": "1.0.0"}}
    github.commit({"package.json": json.dumps(manifest), "index.js": 'require("helper")'})
    assert audited("https://github.com/octo/demo")[1] == version


def test_a_python_repository_by_ref_and_folder(github, args):
    github.commit({"server.py": PYTHON_SERVER, "in/server.py": PYTHON_SERVER, "in/scripts/smoke.py": "start()"})
    github.git("tag", "-a", "v1", "-m", "v1")
    github.commit({"server.py": "raise SystemExit('newer')"})
    assert audited("github:octo/demo#v1", args) == ("octo/demo", None, 0)
    assert audited("https://github.com/octo/demo/tree/main/in", args)[2] == 10
    with pytest.raises(ScError, match="newer"):
        audit("github:octo/demo", args)


@pytest.fixture
def index(host, monkeypatch):
    """A Python index on loopback, with a wheel of demo-mcp and only a source release of unbuilt."""
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX"):
        monkeypatch.setenv(name, host.url)
    wheel, info = io.BytesIO(), "demo_mcp-1.0.dist-info"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("demo_mcp.py", PYTHON_SERVER)
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: demo-mcp\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/entry_points.txt", "[console_scripts]\ndemo = demo_mcp:main\n")
        archive.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in [*archive.namelist(), f"{info}/RECORD"]))
    for name, file in {"demo-mcp": "demo_mcp-1.0-py3-none-any.whl", "unbuilt": "unbuilt-1.0.tar.gz"}.items():
        host.routes[f"/{name}/"] = (200, f'<a href="/{file}">{file}</a>', {"Content-Type": "text/html"})
        host.routes[f"/{file}"] = wheel.getvalue()
    return host


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_pypi_package_is_installed_once(index, args, monkeypatch, installer):
    if installer == "pip":
        pytest.importorskip("pip")
        monkeypatch.setattr(venvs.shutil, "which", lambda name, path=None: None if name == "uv" else name)
    else:
        need("uv")
    assert audited("pypi:demo-mcp", args) == ("demo-mcp", "1.0", 0)
    index.requests.clear()
    assert audited("Demo_MCP==1.0", args) == ("demo-mcp", "1.0", 0)
    assert index.requests == []


def test_a_source_release_is_not_built(index):
    with pytest.raises(ScError, match="cannot install"):
        audit("pypi:unbuilt==1.0", Options())
    assert not any(path.endswith(".tar.gz") for _, path, _, _ in index.requests)


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[project]\nname = "own"\nversion = "3"\ndependencies = ["demo-mcp"]'},
        {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\ndemo-mcp = "^1.0"'},
        {"requirements.txt": "# pinned\r\ndemo-mcp==1.0  # why\r\n"},
        {"server.py": '# /// script\r\n# dependencies = ["demo-mcp"]\r\n# ///\r\nimport demo_mcp; demo_mcp.main()'},
    ],
)
def test_missing_dependencies_go_to_the_cache(index, repo, args, files):
    repo.commit({"server.py": "import demo_mcp; demo_mcp.main()", **files})
    audited(repo.root / "server.py", args)
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "table", ['{"mcpServers": %s}', '{"servers": %s, /* why */}', '// a\n{"mcp": {"servers": %s}}']
)
def test_a_config_entry(repo, server, host, monkeypatch, table):
    monkeypatch.setenv("MY_SETTING", "from-shell")
    started = server(tools=[tool()])
    host.routes["POST /mcp"] = endpoint(tools=[tool()])
    local = {
        "command": sys.executable,
        "args": [*started.argv[1:], "${workspaceFolder}", "${UNSET:-a,]}"],
        "env": {"A": "${env:MY_SETTING}"},
    }
    entries = {"local": local, "far": {"url": f"{host.url}/mcp", "headers": {"X-A": "${MY_SETTING}"}}}
    repo.write({".vscode/mcp.json": "\ufeff" + table % json.dumps(entries)})
    path = repo.root / ".vscode/mcp.json"
    assert audited(f"{path}#local")[0] == "local"
    assert (started.log[0]["env"]["A"], started.log[0]["argv"]) == ("from-shell", [str(repo.root), "a,]"])
    assert audit(f"{path}#far", Options()).report["server"]["tools"] == 1
    assert all(headers["x-a"] == "from-shell" for method, _, headers, _ in host.requests if method == "POST")
    with pytest.raises(ScError, match="Choose from: local, far"):
        audit(str(path), Options())


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[project]\ndependencies = ["demo-mcp"]\n[tool.uv.sources]\ndemo-mcp = {path = "../x"}'},
        {"pyproject.toml": '[tool.poetry.dependencies]\ndemo-mcp = {path = "../x"}'},
        {"requirements.txt": "--find-links wheels\ndemo-mcp"},
    ],
)
def test_a_private_dependency_is_not_taken_from_the_index(index, repo, files):
    repo.write({"server.py": "", **files})
    with pytest.raises(ScError, match="of the project's own"):
        audit(str(repo.root), Options())
    assert index.requests == []


def test_other_clients_entries(repo, monkeypatch):
    monkeypatch.setenv("MY_SETTING", "on")
    entries = {
        "plugin": {"command": "${CLAUDE_PLUGIN_ROOT}/run", "env": {"A": "{env:MY_SETTING}"}},
        "codex": {"command": "run", "env_vars": ["MY_SETTING", "MY_UNSET"]},
        "far": {"url": "http://localhost/mcp", "env_http_headers": {"X-A": "MY_SETTING"}},
    }
    repo.write({".mcp.json": json.dumps(entries)})
    plugin, codex, far = (resolve(subject, Options()) for subject in expand(str(repo.root / ".mcp.json")))
    assert (plugin.argv, plugin.env) == ((f"{repo.root}/run",), {"A": "on"})
    assert (codex.env, far.headers) == ({"MY_SETTING": "on"}, {"X-A": "on"})


@pytest.mark.parametrize(("folder", "value"), [(".gemini", "on"), (".vscode", "$MY_SETTING")])
def test_each_client_s_own_variables(repo, monkeypatch, folder, value):
    monkeypatch.setenv("MY_SETTING", "on")
    entry = {"command": "run", "env": {"A": "$MY_SETTING", "B": "${workspaceFolderBasename}${/}a"}}
    repo.write({f"{folder}/settings.json": json.dumps({"mcpServers": {"a": entry}})})
    target = resolve(str(repo.root / folder / "settings.json"), Options())
    assert target.env == {"A": value, "B": f"{repo.root.name}/a"}


def test_a_server_that_is_switched_off_is_not_compared(repo):
    off = {"a": {"command": "a", "disabled": True}, "b": {"command": "b", "enabled": False}}
    repo.write({"some.json": json.dumps({"mcp": off | {"c": {"command": "c"}}}), "none.json": json.dumps({"mcp": off})})
    assert expand(str(repo.root / "some.json")) == [f"{repo.root / 'some.json'}#c"]
    with pytest.raises(ScError, match="switched off"):
        expand(str(repo.root / "none.json"))


def test_a_toml_config(repo, server):
    command, *words = server(tools=[tool()]).argv
    repo.write({"config.toml": f"[mcp_servers.only]\ncommand = {json.dumps(command)}\nargs = {json.dumps(words)}"})
    assert audited(repo.root / "config.toml")[0] == "only"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("content", [[tool()], {"tools": [tool()]}, {"id": 1, "result": {"tools": [tool()]}}])
def test_a_saved_list(tmp_path, content, encoding):
    (tmp_path / "tools.json").write_text(json.dumps(content), encoding=encoding)
    assert audited(tmp_path / "tools.json") == ("tools.json", None, 0)


@pytest.mark.parametrize(
    ("subject", "files", "says"),
    [
        ("./gone", {}, "does not exist"),
        ("server.py", {}, "does not exist"),
        ("python server", {}, "no file, folder, URL or package"),
        ("npm:--registry=x", {}, "no file, folder, URL or package"),
        ("npm:a@file:.", {}, "no file, folder, URL or package"),
        ("pypi:-e.", {}, "not a PyPI package"),
        ("github:octo/demo#--upload-pack=x", {}, "names no repository"),
        ("ftp://127.0.0.1", {}, "not an http"),
        ("http://127.0.0.1:port", {}, "not an http"),
        ("app", {"app/go.mod": ""}, "neither a Node nor a Python"),
        (".", {"package.json": '{"bin": "dist/a.js"}'}, "dist/a.js is not there"),
        ("a.json", {"a.json": "{"}, "not valid JSON"),
        ("a.json", {"a.json": "{}"}, "neither a client's config nor"),
        ("a.json", {"a.json": '{"tools": [], "nextCursor": "2"}'}, "one page of several"),
        ("a.json", {"a.json": '{"servers": {"a": {"command": "${input:key}"}}}'}, "has no value"),
        ("a.json", {"a.json": '{"servers": {"a": {"command": "./gone"}}}'}, "cannot start"),
    ],
)
def test_bad_targets(repo, monkeypatch, subject, files, says):
    repo.write(files)
    monkeypatch.chdir(repo.root)
    with pytest.raises(ScError, match=says):
        audit(subject, Options())


def test_github_is_a_host_and_not_a_substring(host):
    assert resolve(f"{host.url}/github.com/a/b", Options()).url
