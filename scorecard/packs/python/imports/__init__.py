"""Python: each import is in the standard library, the repository or a declared distribution."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from scorecard.base.model import Outcome
from scorecard.base.paths import above, folder_of, name_of
from scorecard.checks.imports import Ecosystem, ImportProblem, missing, undeclared, unresolved
from scorecard.job import Job
from scorecard.packs.python.imports import distributions, manifests, stdlib, syntax
from scorecard.packs.python.imports.context import EXTENDS_PATH, NOT_SHIPPED, Contexts, ImportContext
from scorecard.packs.python.imports.local import LocalModules, offers_less
from scorecard.packs.python.imports.syntax import Import

_SAMPLES = re.compile(r"(?:^|/)(?:testdata|test_data|tests?/(?:.+/)?(?:data|fixtures|cases)/.+)/|\{\{")
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")


class Python(Ecosystem):
    suffixes = (".py", ".ipynb")
    separator = "."

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.modules = LocalModules(self.layout)
        self.contexts = Contexts(job, self.modules)
        self._absolute = cache(self._judge_absolute)

    def affects_others(self, path: str) -> bool:
        if path.endswith((".txt", ".in", ".pip")):  # A list of requirements can include a file of any name.
            return manifests.lists_requirements(self.before(path) or "")
        if name_of(path) not in ("conftest.py", "__init__.py"):
            return manifests.is_manifest(path)
        before, after = self.before(path), self.layout.text(path)
        if name_of(path) == "conftest.py":
            return bool(EXTENDS_PATH.search(before or ""))
        return before is None or offers_less(before, after)

    def problems(self, path: str) -> Iterator[tuple[int, ImportProblem]]:
        if _SAMPLES.search(path[len(self.job.prefix) :]):
            return iter(())
        text = self.layout.text(path)
        if path.endswith(".ipynb"):
            return self._in_notebook(path, text)
        return self._in_code(path, text, self.layout.data(path), self.contexts.of_file(path, text))

    def _in_notebook(self, path: str, text: str) -> Iterator[tuple[int, ImportProblem]]:
        from scorecard.packs.python.imports import notebook

        code = notebook.read(text)
        context = self.contexts.of_folder(folder_of(path), True)
        context = context._replace(
            declared=context.declared | code.installs,
            roots=(*context.roots, folder_of(path)),
            extends_path=context.extends_path or bool(EXTENDS_PATH.search(text)) or "%cd " in text,
        )
        for cell in code.cells:
            for line, problem in self._in_code(path, cell.text, cell.text.encode(errors="replace"), context):
                if not problem.name.startswith(notebook.FROM_THE_HOST):
                    yield cell.lines[min(line, len(cell.lines)) - 1], problem

    def _in_code(
        self, path: str, text: str, data: bytes, context: ImportContext
    ) -> Iterator[tuple[int, ImportProblem]]:
        skimmed = syntax.skim(text)
        if skimmed is not None and not any(self._judge(path, context, each) for each in skimmed):
            return
        from scorecard.packs.python.syntax import parse

        module = parse(data, self.job)
        for each in syntax.imports(module, text) if module else ():
            if not each.optional and each.versions & context.versions and self._reached(path, context, each):
                yield from ((each.line, problem) for problem in self._judge(path, context, each))

    def _reached(self, path: str, context: ImportContext, fallback: Import) -> bool:
        """A fallback matters only where the imports that it stands in for can fail."""
        if not fallback.instead_of:
            return True
        sure = all(
            not self._judge(path, context, each) and (each.top not in stdlib.ADDED or self._built_in(context, each))
            for each in fallback.instead_of
        )
        return not sure and fallback.top not in stdlib.REMOVED

    @staticmethod
    def _built_in(context: ImportContext, wanted: Import) -> bool:
        # A project that names no versions is not held to old ones.
        return context.versions == stdlib.ALL or context.versions <= stdlib.having(wanted.top)

    def _judge(self, path: str, context: ImportContext, wanted: Import) -> list[ImportProblem]:
        if wanted.top in stdlib.ALWAYS:
            return []
        if wanted.top:
            return self._absolute(context, wanted._replace(line=0, instead_of=()))
        return self._gaps(context, self.modules.relative(path, wanted))

    def _gaps(self, context: ImportContext, gaps: Iterator[tuple[str, str]]) -> list[ImportProblem]:
        built = {name.rpartition(".")[2] for name in context.built}
        return [
            missing(name, "is not a module of this project")
            for name, path in gaps
            if name_of(path) not in built and not self.modules.may_appear(path)
        ]

    def _judge_absolute(self, context: ImportContext, wanted: Import) -> list[ImportProblem]:
        top = wanted.top
        if stdlib.having(top) & context.versions & wanted.versions or top in context.built:
            return []
        places = self.modules.places(context.roots, top)
        gaps = [list(self.modules.absent(root, wanted)) for root in places]
        if not all(gaps):
            return []
        strangers = [each for each in self._named(wanted) if not self._supplied(context, each, local=bool(places))]
        owned = [gap for root, gap in zip(places, gaps, strict=True) if self.modules.owns(root, top)]
        if strangers and places and (owned or not (self._elsewhere(top) or self._member(top))):
            return self._gaps(context, iter((owned or gaps)[0]))
        return [self._stranger(context, module) for module in strangers]

    @staticmethod
    def _named(wanted: Import) -> list[str]:
        """The modules that a statement may load. `from google.cloud import storage` names one below the namespace."""
        if stdlib.REMOVED.get(wanted.top) == 0 and wanted.conditional:
            return []  # A branch for Python 2.
        shared = wanted.module in distributions.namespaces() or not distributions.providers(wanted.top)
        return [f"{wanted.module}.{name}" for name in wanted.names if shared and name != "*"] or [wanted.module]

    def _elsewhere(self, top: str) -> bool:
        return top in distributions.namespaces() or bool(distributions.providers(top))

    def _supplied(self, context: ImportContext, module: str, *, local: bool) -> bool:
        """Whether a declared distribution, or a folder that only run time puts on the path, can have the module."""
        declared = context.declared
        if local:
            # The tree itself shows what its own projects hold.
            declared -= {each.name for each in self.contexts.projects}
        if distributions.provided(module, declared):
            return True
        installed = self._installed
        declared = declared.union(*map(installed.bundled, declared))
        if installed.owners(installed.unit(module), declared):
            return True
        unknown = declared - installed.records.keys() - {each.name for each in self.contexts.projects}
        return distributions.resembled(module, unknown) or (not local and self._on_path(context, module))

    def _on_path(self, context: ImportContext, module: str) -> bool:
        top = module.partition(".")[0]
        if context.extends_path:
            return any(self.modules.anywhere(top))
        if self._elsewhere(top):
            return False
        # PYTHONPATH, or a framework, may add any of the project's plain folders.
        plain = (folder for folder in self.modules.anywhere(top) if not self.modules.is_package(folder))
        visible = (folder for folder in plain if context.unshipped or not NOT_SHIPPED.search(folder))
        if any(self.contexts.of_folder(folder, False).project == context.project for folder in visible):
            return True
        if top == name_of(self.job.home.as_posix()) and self.modules.is_package(self.job.prefix):
            return True
        return top.endswith(("_pb2", "_pb2_grpc")) or any(
            self.layout.out_of_sight(f"{root}{top}.py") for root in context.roots
        )

    @cached_property
    def _installed(self) -> distributions.Distributions:
        from scorecard.packs.python import environment

        found = environment.find(self.job)
        return distributions.Distributions(found.site_packages if found else ())

    def _stranger(self, context: ImportContext, module: str) -> ImportProblem:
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
        for project in self.contexts.projects:
            roots = [project.folder, f"{project.folder}src/", *project.roots]
            if project.name and any(self.modules.owns(root, top) for root in roots):
                return project.name
        return None

    @staticmethod
    def _other_release(context: ImportContext, name: str, backports: list[str]) -> ImportProblem:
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
