"""What the Python manifests of one folder declare."""

import ast
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from posixpath import splitext
from typing import Any

from scorecard.base.paths import folder_of, join, subfolder
from scorecard.base.shapes import Table, dig, strings, table
from scorecard.git.layout import Layout, unreadable
from scorecard.job import Job
from scorecard.packs.python.imports.distributions import normal

FILES = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile", "tox.ini", "pytest.ini", "hatch.toml", "pixi.toml")
_LISTS = re.compile(r"(?:^|/)(?:[^/]*(?:requirements|\breqs\b)[^/]*|(?:requirements|reqs)/.*)\.(?:txt|in|pip)$", re.I)
_CONDA = re.compile(r"(?:^|/)(?:environment|conda)[^/]*\.ya?ml$")
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[(<>=!~;@{]|--)")
_OPTION = re.compile(r"(-r|--requirement|-e|--editable)[\s=]*(.+)")
_SCRIPT = r"(?m)^# /// script[ \t]*\n((?:#(?! /// script)(?: .*)?\n)+?)# ///[ \t]*$"
_TOOL_KEYS = r"(?m)^(deps|pythonpath)[ \t]*=(.*(?:\n+[ \t#].*)*)"
_LONGEST = 1000  # Past this, a requirement has only hashes and markers.
_SETUP_KEYS = ("install_requires", "extras_require", "tests_require", "setup_requires")

# Where pyproject.toml keeps things. Paths are keys between spaces, as `dig` takes them.
_MAIN_LISTS = (
    "project dependencies", "project optional-dependencies *", "tool flit metadata requires",
    "tool flit metadata requires-extra *", "tool hatch metadata hooks * dependencies",
    "tool hatch metadata hooks * optional-dependencies *",
)  # fmt: skip
_DEV_LISTS = (
    "dependency-groups *", "tool uv dev-dependencies", "tool pdm dev-dependencies *", "tool rye dev-dependencies",
)  # fmt: skip
_BUILD_LISTS = (
    "build-system requires",
    "tool hatch build hooks * dependencies",
    "tool hatch build targets * hooks * dependencies", "tool hatch envs * dependencies",
    "tool hatch envs * extra-dependencies", "envs * dependencies", "envs * extra-dependencies",
    "tool tox env_run_base deps", "tool tox env * deps",
)  # fmt: skip
_MAIN_TABLES = (
    "tool poetry dependencies", "packages", "tool pixi dependencies", "tool pixi pypi-dependencies", "dependencies",
    "pypi-dependencies",
)  # fmt: skip
_DEV_TABLES = (
    "tool poetry dev-dependencies", "tool poetry group * dependencies", "tool pixi feature * dependencies",
    "tool pixi feature * pypi-dependencies", "feature * dependencies", "feature * pypi-dependencies",
)  # fmt: skip
_FILE_LISTS = (
    "tool setuptools dynamic dependencies file", "tool setuptools dynamic optional-dependencies * file",
    "tool hatch metadata hooks requirements_txt files",
    "tool hatch metadata hooks requirements_txt optional-dependencies *",
)  # fmt: skip
_ROOTS = (
    "tool pytest ini_options pythonpath", "tool pytest pythonpath", "tool setuptools packages find where",
    "tool setuptools package-dir", "tool poetry packages * from", "tool pdm build package-dir",
    "tool maturin python-source", "tool uv build-backend module-root", "tool hatch build sources",
    "tool hatch build targets wheel sources", "tool mypy mypy_path", "tool pyright extraPaths",
)  # fmt: skip
_MEMBERS = ("tool uv workspace members", "tool rye workspace members")
_PACKAGES = ("tool hatch build targets wheel packages", "tool hatch build packages", "tool scikit-build wheel packages")


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[2] in FILES or bool(_CONDA.search(path))


def lists_requirements(text: str) -> bool:
    """Whether the first line that says anything is one that pip would read."""
    first = re.search(r"(?m)^[ \t]*([^\s#][^#\n]*)", text)
    return bool(first and (_REQUIREMENT.match(first[1]) or re.match(r"[-./]|\S+/", first[1])))


@dataclass
class Dependencies:
    """Distributions are held by normalised name."""

    folder: str
    manifest: str = ""  # Where a new dependency belongs.
    project: bool = False  # The folder can be installed, so it needs nothing from the folders above.
    name: str = ""
    python: str = ""
    main: set[str] = field(default_factory=set)
    dev: set[str] = field(default_factory=set)
    build: set[str] = field(default_factory=set)  # Only in a build's or a task runner's own environment.
    roots: list[str] = field(default_factory=list)  # Folders on the import path.
    renamed: set[str] = field(default_factory=set)  # Packages that are built from a folder of another name.
    linked: list[str] = field(default_factory=list)  # Projects that are installed by path.
    members: list[str] = field(default_factory=list)  # Globs of a workspace's projects.


def script(path: str, text: str) -> Dependencies | None:
    """A file's inline script metadata."""
    block = re.search(_SCRIPT, text) if "# /// script" in text else None
    if not block or text.count('"""', 0, block.start()) % 2 or text.count("'''", 0, block.start()) % 2:
        return None
    try:
        settings = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1]))
    except tomllib.TOMLDecodeError as error:
        raise unreadable(path, f"in its script metadata: {error}") from error
    names = {normal(found[1]) for found in map(_REQUIREMENT.match, strings(settings, "dependencies", "*")) if found}
    python = "".join(strings(settings, "requires-python"))
    return Dependencies(folder_of(path), "the script's metadata", project=True, python=python, main=names)


def _ini(text: str) -> Table:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error.message) from error
    except AttributeError as error:  # What the parser raises for this before Python 3.13
        raise ValueError("an indented line follows a key that has no `=`") from error
    return {name: {key.replace("-", "_"): value for key, value in part.items()} for name, part in parser.items()}


def _yaml(text: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise ValueError(error) from error


def _listed(settings: Table, places: Iterable[str]) -> list[str]:
    return [each for place in places for each in strings(settings, *place.split(), "*")]


class ManifestReader:
    """Gathers a folder's declarations into `found`."""

    def __init__(self, job: Job, layout: Layout, folder: str) -> None:
        self.job, self.layout, self.folder = job, layout, folder
        self.found = Dependencies(folder)
        self._seen: set[str] = set()

    def read(self) -> Dependencies:
        readers = {".toml": self._toml, ".cfg": self._setup_cfg, ".py": self._setup_py, ".ini": self._tox}
        for name in FILES:
            if self.folder + name in self.layout.tree:
                readers.get(splitext(name)[1], self._pipfile)(self.folder + name)
        for path in sorted(self._loose_files(), key=len):
            if _LISTS.search(path[len(self.folder) :]):
                self._file(path, self.found.dev)
                self.found.manifest = self.found.manifest or path
            elif _CONDA.search(path):
                self._conda(path)
        return self.found

    def _loose_files(self) -> Iterator[str]:
        for name in self.layout.children.get(self.folder, ()):
            if name in ("requirements/", "reqs/"):
                yield from self.layout.tree.starting(self.folder + name)
            elif name.endswith((".txt", ".in", ".pip", ".yml", ".yaml")):
                yield self.folder + name

    def _claim(self, path: str, name: Iterable[str] = (), python: Iterable[str] = ()) -> None:
        found = self.found
        found.project, found.manifest = True, found.manifest or path
        found.name, found.python = found.name or normal("".join(name)), found.python or "".join(python)

    def _lines(self, lines: Iterable[str], into: set[str], folder: str | None = None) -> None:
        """Lines as pip reads them. `folder` is where their includes start."""
        for raw in lines:
            line = re.sub(r"(?:^|\s)#.*", "", raw).strip()
            option = _OPTION.match(line)
            line = option[2].strip("\"'") if option else line
            if option and option[1] in ("-r", "--requirement"):
                self._file(join(self.folder if folder is None else folder, line), into)
            elif line and not line.startswith("-"):
                self._requirement(line[:_LONGEST], into, folder or self.folder)

    def _requirement(self, line: str, into: set[str], folder: str) -> None:
        named = (
            re.search(r"[#&]egg=([\w.-]+)", line)
            or re.search(r"(?<![\w.])([\w.]+)-\d[^/]*\.(?:whl|tar\.gz|zip)\b", line.partition(" @")[0])
            or _REQUIREMENT.match(line)
            or re.search(r"://.*/([\w.-]+?)(?:\.git)?(?:@[^/]*)?/?$", line)
        )
        if named:
            into.add(normal(named[1]))
        if "://" not in line or "file:" in line:
            place = re.sub(r"^.*(?:file:(?://)?|\$?\{[\w:]+\}/)|[\[;#].*", "", line).strip()
            if place.startswith(".") or "/" in place:
                self.found.linked += {subfolder(self.folder, place), subfolder(folder, place)}

    def _file(self, path: str, into: set[str]) -> None:
        if path not in self._seen:
            self._seen.add(path)
            self._lines(self.layout.text(path).replace("\\\n", "").splitlines(), into, folder_of(path))

    def _table(self, packages: Table, into: set[str]) -> None:
        into.update(map(normal, packages))
        self.found.linked += [subfolder(self.folder, path) for path in strings(packages, "*", "path")]

    def _toml(self, path: str) -> None:
        settings, found = self.layout.parsed(path), self.found
        for about in dig(settings, "project") + dig(settings, "tool", "poetry"):
            python = strings(about, "requires-python") or strings(about, "dependencies", "python")
            self._claim(path, strings(about, "name"), python)
        for places, into in ((_MAIN_LISTS, found.main), (_DEV_LISTS, found.dev), (_BUILD_LISTS, found.build)):
            self._lines(_listed(settings, places), into)
        for places, into in ((_MAIN_TABLES, found.main), (_DEV_TABLES, found.dev)):
            for place in places:
                self._table(table(settings, *place.split()), into)
        for file in _listed(settings, _FILE_LISTS):
            self._file(join(self.folder, file), found.main)
        self._roots(_listed(settings, _ROOTS))
        found.members += [subfolder(self.folder, glob) for glob in _listed(settings, _MEMBERS)]
        found.roots += [folder_of(join(self.folder, package)) for package in _listed(settings, _PACKAGES)]
        found.renamed.update(table(settings, "tool", "setuptools", "package-dir"))
        found.renamed.update(strings(settings, "tool", "maturin", "module-name"))
        found.linked += [subfolder(self.folder, at) for at in strings(settings, "tool", "uv", "sources", "*", "path")]

    def _roots(self, values: Iterable[str]) -> None:
        self.found.roots += [subfolder(self.folder, root) for value in values for root in value.split()]

    def _pipfile(self, path: str) -> None:
        settings = self.layout.parsed(path)
        self._claim(path, python=strings(settings, "requires", "python_version"))
        for section in settings.keys() - {"source", "requires", "scripts", "pipenv"}:
            self._table(table(settings, section), self.found.main if section == "packages" else self.found.dev)

    def _setup_cfg(self, path: str) -> None:
        settings = self.layout.parsed(path, _ini)
        if dig(settings, "options") or dig(settings, "metadata", "name"):
            self._claim(path, strings(settings, "metadata", "name"), strings(settings, "options", "python_requires"))
        values = [value for key in _SETUP_KEYS for value in strings(settings, "options", key)]
        for value in values + strings(settings, "options.extras_require", "*") + strings(settings, "extras", "*"):
            if value.strip().startswith("file:"):
                self._lines([f"-r {file}" for file in value.partition(":")[2].split(",")], self.found.main)
            else:
                self._lines(value.splitlines() if "\n" in value else value.split(";"), self.found.main)
        for mapping in "".join(strings(settings, "options", "package_dir")).splitlines():
            package, _, folder = mapping.partition("=")
            self.found.renamed.add(package.strip())
            self._roots([folder])
        self._roots(
            strings(settings, "options.packages.find", "where") + strings(settings, "tool:pytest", "pythonpath")
        )

    def _tox(self, path: str) -> None:
        # Two keys are all that we need of a long file, and a full parse would cost more than the rest of the check.
        for key, value in re.findall(_TOOL_KEYS, self.layout.text(path).replace("{toxinidir}/", "")):
            if key == "deps":
                self._lines(re.sub(r"(?m)^[ \t]*[\w!{},.-]+: ", "", value).splitlines(), self.found.build)
            else:
                self._roots([value])

    def _conda(self, path: str) -> None:
        settings = self.layout.parsed(path, lambda text: table(_yaml(text)))
        packages = [re.split(r"[\s=<>!]", each.rpartition("::")[2])[0] for each in _listed(settings, ["dependencies"])]
        self._lines(packages + _listed(settings, ["dependencies * pip"]), self.found.dev)
        self.found.manifest = self.found.manifest or (path if packages else "")

    def _setup_py(self, path: str) -> None:
        """The script is never run: every string that can flow into its arguments counts."""
        from scorecard.packs.python.imports.setup_script import Flow
        from scorecard.packs.python.syntax import parse

        if not re.search(r"setuptools|distutils|skbuild|install_requires", self.layout.text(path)):
            return  # An ordinary module that happens to have the name.
        module: ast.Module | None = parse(self.layout.data(path), self.job)
        if module is None:
            raise unreadable(path, "it has a syntax error")
        flow = Flow(module)
        self._claim(path, flow.literal("name"), flow.literal("python_requires"))
        texts = [text for key in _SETUP_KEYS for text in flow.strings(key)]
        files = {join(self.folder, text) for text in texts if text.endswith((".txt", ".in"))}
        for file in sorted(files):
            self._file(file, self.found.main)
        self._lines([line for text in texts for line in text.splitlines()], self.found.main)
        self._roots(flow.strings("package_dir"))
        self.found.renamed.update(flow.keys("package_dir"), flow.strings("ext_modules"), flow.strings("cffi_modules"))
