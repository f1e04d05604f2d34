"""Which distributions provide a module: by our table, by name, or by what is installed."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from scorecard.checks.imports import words

_AFFIXES = (
    r"^(?:python3?|py|django|flask|apache|aws|amazon|google|ms|lib|the|open)-?",
    r"-?(?:python3?|py3?|sdk|client|api|lib|core|base|binary|bin|headless|lite|slim|cpu|gpu|rocm|cu(?:da)?\d+x?"
    r"|nightly|ng|redux|fork|ce|compat|wheels?|cffi|ext|framework|\d+)$",
)
_ADD_ONS = ("-sdk", "-client", "-api", "-lib", "-core", "-ext", "-framework")
# These are named after what they describe or connect to, which they do not contain.
_PLUGIN = re.compile(r"^(?:types|pytest|flake8|mkdocs|langchain|llama-index|opentelemetry|apache-airflow)-|-stubs$")


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _squashed(name: str) -> str:
    return re.sub(r"[-_.]", "", name).lower()


def prefixes(module: str) -> list[str]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`."""
    parts = module.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


@cache
def _providers() -> dict[str, str]:
    return {
        module: found or module for module, _, found in (entry.partition("=") for entry in words("python", "modules"))
    }


@cache
def _listed() -> frozenset[str]:
    return frozenset(normal(" ".join(_providers().values())).replace(",", " ").split())


@cache
def namespaces() -> frozenset[str]:
    return frozenset(words("python", "namespaces"))


def providers(module: str) -> list[str]:
    """The distributions known to provide exactly this module, the usual one first."""
    return [normal(name) for name in _providers().get(module, "").split(",") if name]


def unit(module: str) -> str:
    """The part of a dotted name that one distribution provides: `google.cloud.storage`, or `yaml`."""
    return next((prefix for prefix in prefixes(module) if prefix not in namespaces()), module)


def provided(module: str, declared: frozenset[str]) -> bool:
    """Whether the table, or a distribution's very name, says that a declared one has the module."""
    if module in namespaces():
        return any(name.startswith(normal(module)) for name in declared) or bool(declared & _inside(module))
    own = unit(module)
    for prefix in prefixes(module)[own.count(".") :]:
        # Google's clients have a twin for each version of their API, such as `pubsub_v1`.
        plain = re.sub(r"_v\d\w*$", "", prefix) if "." in own else prefix
        if normal(plain) in declared or declared.intersection(providers(plain)):
            return True
    return False


def _inside(namespace: str) -> set[str]:
    return {name for module in _providers() if f"{module}.".startswith(f"{namespace}.") for name in providers(module)}


@cache
def _stems(distribution: str) -> frozenset[str]:
    """A distribution's name, with and without the words that packagers add to a module's."""
    stems = {distribution}
    for affix in (*_AFFIXES, _AFFIXES[1]):
        stems |= {re.sub(affix, "", stem) for stem in stems}
    return frozenset(map(_squashed, stems))


def resembled(module: str, candidates: Iterable[str]) -> bool:
    """Whether a distribution that we know nothing of is named as if it had the module."""
    own = unit(module)
    known = bool(providers(own))
    wanted = {_squashed(prefix) for prefix in prefixes(module)[own.count(".") :]}
    for name in set(candidates) - _listed():
        if known:
            # `pytest-redis` does not provide `redis`, but `redis-nightly` does.
            if _squashed(re.sub(_AFFIXES[1], "", name)) in wanted and "-" in name and not name.endswith(_ADD_ONS):
                return True
        elif wanted & _stems(name) or _shares_words(own, name):
            return True
    return False


def _shares_words(module: str, distribution: str) -> bool:
    """`acme-billing` for `acme` or `billing`."""
    name = normal(module)
    if _PLUGIN.search(distribution):
        return False
    edge = distribution.startswith(f"{name}-") or distribution.endswith(f"-{name}")
    spread = "-" in name and set(name.split("-")) <= set(distribution.split("-"))
    return edge or spread or _squashed(name) in (f"py{_squashed(distribution)}", f"{distribution}s")


class Distributions:
    """The distributions in an environment, read from their own records."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._folders = [folder for folder in folders if folder.is_dir()]
        self._files: dict[str, str] = {}
        self._has = cache(self._lists)
        self.bundled = cache(self._bundled)

    @cached_property
    def records(self) -> dict[str, Path]:
        return {
            normal(name.rpartition(".")[0].partition("-")[0]): folder / name
            for folder in reversed(self._folders)
            for name in sorted(os.listdir(folder))
            if name.endswith((".dist-info", ".egg-info"))
        }

    def files(self, distribution: str) -> str:
        """The paths that a distribution installed, each at the start of a line."""
        if distribution not in self._files:
            record = self.records[distribution]
            listed = _read(record / "RECORD") or _read(record / "top_level.txt").replace("\n", "/\n")
            self._files[distribution] = "\n".join(["", listed, *self._editable(record.parent, listed)])
        return self._files[distribution]

    @staticmethod
    def _editable(site: Path, listed: str) -> Iterator[str]:
        """The modules that a .pth file, or an editable install's finder, makes importable."""
        for name in re.findall(r"(?m)^([^/,\n]+\.pth|_+editable[^/,\n]+\.py),", listed):
            text = _read(site / name)
            if name.endswith(".py"):
                yield from (f"{module.replace('.', '/')}/" for module in re.findall(r"'([\w.]+)'[:,] '", text))
                continue
            for line in text.splitlines():
                if line.strip() and os.path.isdir(site / line):
                    yield from (f"{entry}/" for entry in os.listdir(site / line))

    def owners(self, module: str, among: Iterable[str]) -> list[str]:
        return sorted(name for name in among if name in self.records and self._has(name, module))

    def _lists(self, distribution: str, module: str) -> bool:
        return bool(re.search(rf"\n{re.escape(module.replace('.', '/'))}[/.]", self.files(distribution)))

    def unit(self, module: str) -> str:
        """Like `unit`, for namespace packages that only the environment tells of."""
        for prefix in prefixes(module)[unit(module).count(".") :]:
            places = [folder.joinpath(*prefix.split(".")) for folder in self._folders]
            if not any(map(os.path.isdir, places)) or any(os.path.isfile(at / "__init__.py") for at in places):
                return prefix
        return module

    def _bundled(self, distribution: str) -> list[str]:
        """What a distribution without code of its own requires: it stands for those."""
        if distribution not in self.records or re.search(r"\.(?:py|so|pyd|pth),|/\n", self.files(distribution)):
            return []
        metadata = _read(self.records[distribution] / "METADATA")
        return [normal(name) for name in re.findall(r"(?m)^Requires-Dist: ([\w.-]+)(?!.*extra ==)", metadata)]


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace")
    except OSError:
        return ""
