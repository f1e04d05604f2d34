"""Python: each import is in the standard library, the repository or a declared distribution."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import NamedTuple

from scorecard.checks.imports.core import Ecosystem, Problem, missing, undeclared, unresolved
from scorecard.checks.imports.layout import above, folder_of, name_of
from scorecard.checks.imports.python import distributions, manifests, stdlib, syntax
from scorecard.checks.imports.python.local import Modules, offers_less
from scorecard.checks.imports.python.manifests import Declared
from scorecard.checks.imports.python.syntax import Import
from scorecard.engine.job import Job
from scorecard.errors import ScError
from scorecard.model import Outcome

_USUAL_ROOTS = ("", "src/", "lib/", "python/", "tests/", "test/")
_NOT_SHIPPED = re.compile(
    r"(?:^|/)(?:tests?|testing|e2e|docs?|examples?|scripts?|tools|bench\w*|\w+_tests?)/|(?:^|/)(?:conf)?test|_tests?\.py"
)
_SAMPLES = re.compile(r"(?:^|/)(?:testdata|test_data|tests?/(?:.+/)?(?:data|fixtures|cases))/|\{\{")
_EXTENDS_PATH = re.compile(
    r"\bpath\s*(?:\.(?:insert|append|extend)\(|\+=|\[:0\]\s*=)|sys\.path\s*=|addsitedir|syspath_pre"
)
_RUNS_ALONE = re.compile(r"""\A#!|__name__\s*==\s*["']__main__""")
# The tool that runs one of these files brings itself.
_RUNNERS = {
    "setup.py": ("setuptools",), "noxfile.py": ("nox",), "conanfile.py": ("conan",), "fabfile.py": ("fabric",),
    "locustfile.py": ("locust",), "hatch_build.py": ("hatchling",), "toxfile.py": ("tox",),
}  # fmt: skip
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")


class Context(NamedTuple):
    """What one file can import."""

    project: str
    manifest: str
    versions: stdlib.Versions
    declared: frozenset[str]
    roots: tuple[str, ...]
    built: frozenset[str]  # Modules that the manifest says a build makes.
    extends_path: bool


class Python(Ecosystem):
    suffixes = (".py",)
    separator = "."

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.modules = Modules(self.layout)
        self._declared = cache(lambda folder: manifests.Reader(job, self.layout, folder).read())
        self._shared_context = cache(self._folder_context)
        self._absolute = cache(self._judge_absolute)

    def affects_others(self, path: str) -> bool:
        if name_of(path) not in ("conftest.py", "__init__.py"):
            return manifests.is_manifest(path) or name_of(path) in _LOCKS
        before, after = self.before(path), self.layout.text(path)
        if name_of(path) == "conftest.py":
            return bool(_EXTENDS_PATH.search(before or ""))
        return before is None or offers_less(before, after)

    def problems(self, path: str) -> Iterator[tuple[int, Problem]]:
        from scorecard.syntax.python import parse

        if _SAMPLES.search(path[len(self.job.prefix) :]):
            return
        text = self.layout.text(path)
        context = self._context(path, text)
        skimmed = syntax.skim(text)
        if skimmed is not None and not any(self._judge(path, context, each) for each in skimmed):
            return
        module = parse(self.layout.data(path), self.job)
        for each in syntax.imports(module, text) if module else ():
            if not each.optional and each.versions & context.versions and self._reached(path, context, each):
                yield from ((each.line, problem) for problem in self._judge(path, context, each))

    def _reached(self, path: str, context: Context, fallback: Import) -> bool:
        """A fallback matters only where the imports that it stands in for can fail."""
        if not fallback.instead_of:
            return True
        sure = all(
            not self._judge(path, context, each) and (each.top not in stdlib.ADDED or self._built_in(context, each))
            for each in fallback.instead_of
        )
        return not sure and fallback.top not in stdlib.REMOVED

    @staticmethod
    def _built_in(context: Context, wanted: Import) -> bool:
        # A project that names no versions is not held to old ones.
        return context.versions == stdlib.ALL or context.versions <= stdlib.having(wanted.top)

    def _context(self, path: str, text: str) -> Context:
        folder = folder_of(path)
        context = self._shared_context(folder, bool(_NOT_SHIPPED.search(path)))
        if own := manifests.script(path, text):
            versions = stdlib.supported(own.python)
            context = context._replace(manifest=own.manifest, versions=versions, declared=frozenset(own.main))
        if self.modules.is_package(folder) and _RUNS_ALONE.search(text):
            context = context._replace(roots=(*context.roots, *self._beside(path, text)))
        if runner := _RUNNERS.get(name_of(path)):
            context = context._replace(declared=context.declared.union(runner))
        return context._replace(extends_path=True) if "path" in text and _EXTENDS_PATH.search(text) else context

    def _beside(self, path: str, text: str) -> list[str]:
        """A script inside a package sees its neighbours, unless it is written to be imported."""
        return [] if re.search(r"(?m)^from \.", text) else [folder_of(path)]

    def _folder_context(self, folder: str, unshipped: bool) -> Context:
        chain = [self._declared(each) for each in above(f"{folder}file")]
        last = next((index for index, each in enumerate(chain) if each.project), len(chain) - 1)
        own, outer = chain[: last + 1], chain[last + 1 :]
        in_package = self.modules.is_package(folder)
        declared = {name for each in own for name in each.main | each.dev}
        if unshipped or not in_package:
            declared.update(*(each.build for each in own))
        if unshipped:
            # A workspace's root holds the tools that test its members.
            declared.update(*(each.dev for each in outer))
        homes = [each for each in own if each.manifest or each.roots] or own[-1:]
        linked = self._linked(own + outer if unshipped else own, declared)
        if unshipped:
            # And its tests are often those of its members.
            globs = [glob for each in own for glob in each.members]
            linked += [each for each in self._projects if any(fnmatchcase(each.folder, glob) for glob in globs)]
            declared.update(*(each.main for each in linked))
        roots = [each.folder for each in chain if not self.modules.is_package(each.folder)]
        roots += [each.folder + usual for each in homes + linked for usual in _USUAL_ROOTS]
        roots += [root for each in chain + linked for root in each.roots]
        return Context(
            project=own[-1].folder,
            manifest=next((each.manifest for each in own if each.manifest), "pyproject.toml or requirements.txt"),
            versions=stdlib.supported(own[-1].python),
            declared=frozenset(declared.union(each.name for each in linked)) - {""},
            roots=tuple(root for root in dict.fromkeys(roots) if root in self.layout.children),
            built=frozenset(name for each in homes + linked for name in each.renamed),
            extends_path=any(_EXTENDS_PATH.search(self.layout.text(f"{each.folder}conftest.py")) for each in chain),
        )

    def _linked(self, chain: list[Declared], declared: set[str]) -> list[Declared]:
        """The repository's other projects that are dependencies, by path or by name."""
        folders = {folder for each in chain for folder in each.linked if folder in self.layout.children}
        by_path = [self._declared(folder) for folder in sorted(folders)]
        return by_path + [each for each in self._projects if each.name in declared]

    @cached_property
    def _projects(self) -> list[Declared]:
        found = []
        markers = ("pyproject.toml", "setup.py", "setup.cfg")
        for folder in sorted({folder_of(path) for path in self.job.tree if path.endswith(markers)}):
            with suppress(ScError):  # A broken manifest is reported for its own files.
                found.append(self._declared(folder))
        return found

    def _judge(self, path: str, context: Context, wanted: Import) -> list[Problem]:
        if wanted.top in stdlib.ALWAYS:
            return []
        if wanted.top:
            return self._absolute(context, wanted._replace(line=0, instead_of=()))
        return self._gaps(context, self.modules.relative(path, wanted))

    def _gaps(self, context: Context, gaps: Iterator[tuple[str, str]]) -> list[Problem]:
        built = {name.rpartition(".")[2] for name in context.built}
        return [
            missing(name, "is not a module of this project")
            for name, path in gaps
            if name_of(path) not in built and not self.modules.may_appear(path)
        ]

    def _judge_absolute(self, context: Context, wanted: Import) -> list[Problem]:
        top = wanted.top
        if stdlib.having(top) & context.versions & wanted.versions or top in context.built:
            return []
        places = self.modules.places(context.roots, top)
        gaps = [list(self.modules.absent(root, wanted)) for root in places]
        if not all(gaps):
            return []
        if top in stdlib.REMOVED and wanted.conditional and not stdlib.REMOVED[top]:
            return []  # A branch for Python 2.
        shared = wanted.module in distributions.namespaces() or not distributions.providers(top)
        modules = [f"{wanted.module}.{name}" for name in wanted.names if shared and name != "*"] or [wanted.module]
        strangers = [module for module in modules if not self._supplied(context, module, local=bool(places))]
        owned = [gap for root, gap in zip(places, gaps, strict=True) if self.modules.owns(root, top)]
        if strangers and (owned or (places and not self._elsewhere(top) and not self._member(top))):
            return self._gaps(context, iter((owned or gaps)[0]))
        return [self._stranger(context, module) for module in strangers]

    def _elsewhere(self, top: str) -> bool:
        return top in distributions.namespaces() or bool(distributions.providers(top))

    def _supplied(self, context: Context, module: str, *, local: bool) -> bool:
        """Whether a declared distribution, or a folder that only run time puts on the path, can have the module."""
        declared = context.declared
        if local:
            # The tree itself shows what its own projects hold.
            declared -= {each.name for each in self._projects}
        if distributions.provided(module, declared):
            return True
        installed = self._installed
        declared = declared.union(*map(installed.bundled, declared))
        if installed.owners(installed.unit(module), declared):
            return True
        unknown = declared - installed.records.keys() - {each.name for each in self._projects}
        return distributions.resembled(module, unknown) or (not local and self._on_path(context, module))

    def _on_path(self, context: Context, module: str) -> bool:
        top = module.partition(".")[0]
        if context.extends_path:
            return any(self.modules.anywhere(top))
        if self._elsewhere(top):
            return False
        # PYTHONPATH, or a framework, may add any of the project's plain folders.
        plain = (folder for folder in self.modules.anywhere(top) if not self.modules.is_package(folder))
        if any(self._shared_context(folder, False).project == context.project for folder in plain):
            return True
        if top == name_of(self.job.home.as_posix()) and self.modules.is_package(self.job.prefix):
            return True
        return top.endswith(("_pb2", "_pb2_grpc")) or any(
            self.layout.out_of_sight(f"{root}{top}.py") for root in context.roots
        )

    @cached_property
    def _installed(self) -> distributions.Installed:
        from scorecard.packs.python import environment

        found = environment.find(self.job)
        return distributions.Installed(found.site_packages if found else ())

    def _stranger(self, context: Context, module: str) -> Problem:
        """The strongest thing that the evidence says of a module that nothing declares."""
        name = distributions.unit(module)
        known = distributions.providers(name)
        if name in stdlib.REMOVED or name in stdlib.ADDED:
            return self._other_release(context, name, known)
        installed = self._installed
        if owners := installed.owners(exact := installed.unit(module), installed.records):
            return undeclared(exact, owners[0], context.manifest, "installed")
        if member := self._member(name):
            return undeclared(name, member, context.manifest, "workspace")
        if known:
            return undeclared(name, known[0], context.manifest, "known")
        if (guess := distributions.normal(name)) in self._locked(context.project):
            return undeclared(name, guess, context.manifest, "locked")
        near = {each.replace("-", "_") for each in context.declared} | stdlib.ALWAYS
        return unresolved(name, context.manifest, near.union(*map(self.modules.stems, context.roots)))

    def _member(self, top: str) -> str | None:
        """The project of this repository that ships the module."""
        for project in self._projects:
            roots = [project.folder, f"{project.folder}src/", *project.roots]
            if project.name and any(self.modules.owns(root, top) for root in roots):
                return project.name
        return None

    @staticmethod
    def _other_release(context: Context, name: str, backports: list[str]) -> Problem:
        if name in stdlib.ADDED:
            why = f"is in the standard library only from Python 3.{stdlib.ADDED[name]}"
        else:
            why = f"left the standard library in Python 3.{stdlib.REMOVED[name]}"
        advice = f", or add `{backports[0]}` to {context.manifest}" if backports else ""
        return missing(name, why, f"Use a module that the supported versions of Python have{advice}.")

    def _locked(self, project: str) -> set[str]:
        texts = [self.layout.text(folder + lock) for folder in above(f"{project}file") for lock in _LOCKS]
        pairs = re.findall(r'(?m)^name = "(.+)"|^ {8}"(.+)": \{', "\n".join(texts))
        return {distributions.normal("".join(pair)) for pair in pairs}


def check(job: Job) -> Outcome:
    return Python(job).check()
