"""Finding the projects of the analyzed folder."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from scorecard import packs
from scorecard.base.errors import ScError
from scorecard.engine.project import Settings
from scorecard.job import Job
from scorecard.job.config import invalid
from scorecard.job.pack import Pack
from scorecard.job.project import Project
from scorecard.job.scope import HEADERS, is_sample

_TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__|spec)/")


def discover(job: Job, chosen: str) -> list[Project]:
    """`job` stands for the analyzed folder. The projects are in path order, and know if the change reaches them."""
    projects = Search(job, chosen).projects()
    if (
        job.changed is None
        or not projects
        or (len(projects) == 1 and not projects[0].prefix and not projects[0].job.nested)
    ):
        return projects
    from scorecard.engine.reach import with_reach

    return with_reach(projects)


def _is_aside(path: str) -> bool:
    """Below `src/`, a folder named example is a package."""
    return is_sample(path.partition("src/")[0])


def pack_named(name: str) -> Pack:
    known = {pack.name: pack for pack in packs.ALL}
    if name not in known:
        raise invalid(f"{name!r} is not a pack", f"Use one of: {', '.join(known)}, multi.")
    return known[name]


class Search:
    def __init__(self, job: Job, chosen: str) -> None:
        self._job = job
        self._chosen = None if chosen in ("", "multi") else pack_named(chosen)
        self._packs = (self._chosen,) if self._chosen else packs.ALL
        self._settings = Settings(job)
        self._found: dict[tuple[str, str], Pack] = {}
        self._forced: set[tuple[str, str]] = set()
        self.left_out: dict[tuple[str, str], str] = {}  # By folder and pack: why it is no project.

    def projects(self) -> list[Project]:
        self._force()
        with_manifests = [pack for pack in self._packs if not pack.fallback]
        marked = self._marked(with_manifests, globs=True)
        for folder, pack in marked:
            self._consider(folder, pack)
        if not self._chosen and not any(folder == self._job.prefix for folder, _ in self._found):
            self._fall_back()
        projects = self._finished(self._found) or self._last_resort(marked)
        kept = [project for project in projects if not self._settings.skips(project.prefix, project.pack.name)]
        self.left_out |= {project.key: "skip = true" for project in projects if project not in kept}
        if not kept and (self._has_code() or not (self._job.change.bases or self._job.config["tools"])):
            raise self._nothing()
        return kept

    def _has_code(self) -> bool:
        """Without any, as at a first commit, the gates that need no project are enough."""
        suffixes = tuple(suffix for pack in packs.ALL for suffix in pack.suffixes)
        return any(path.endswith(suffixes) for path in self._under(self._job.prefix))

    def _force(self) -> None:
        if self._chosen:
            self._found[self._job.prefix, self._chosen.name] = self._chosen
        for folder, name in self._settings.roots():
            if next(self._under(folder), None) is None:
                root = folder.removeprefix(self._job.prefix).rstrip("/")
                raise invalid(f"projects names {root}, which is no folder with files", "Correct or remove its entry.")
            for pack in [pack_named(name)] if name else self._packs_at(folder):
                if pack in self._packs:
                    self._found[folder, pack.name] = pack
                    self._forced.add((folder, pack.name))

    def _packs_at(self, folder: str) -> list[Pack]:
        names = [name for path in self._under(folder) if "/" not in (name := path.removeprefix(folder))]
        marked = [pack for pack in packs.ALL if any(map(pack.is_marker, names)) and self._is_claimed(folder, pack)]
        found = [pack for pack in marked if not pack.fallback] or marked[:1] or self._for_commands(folder)
        if not found:
            raise invalid(f"no pack matches the project {folder or '.'}", "Set `pack` in its [[projects]] entry.")
        return found

    def _for_commands(self, folder: str) -> list[Pack]:
        return [pack for pack in packs.ALL if not pack.markers and self._settings.commands(folder, pack)]

    def _marked(self, wanted: list[Pack], *, globs: bool) -> list[tuple[str, Pack]]:
        """Outer folders first."""
        job = self._job
        endings = tuple(m.lstrip("*") for pack in wanted for m in pack.markers if globs or not m.startswith("*"))
        found: dict[tuple[str, int], Pack] = {}
        for path in job.tree.ending(*endings):
            name = path.rpartition("/")[2]
            if path.startswith(job.prefix) and not name.startswith("._") and not job.scope.is_vendored(job.tree, path):
                folder = path.removesuffix(name)
                fitting = (pack for pack in wanted if (pack.is_marker(name) if globs else name in pack.markers))
                found |= {(folder, packs.ALL.index(pack)): pack for pack in fitting}
        return [(folder, pack) for (folder, _), pack in sorted(found.items())]

    def _consider(self, folder: str, pack: Pack) -> None:
        if (folder, pack.name) in self._found or not self._is_claimed(folder, pack):
            return
        outer = [above for above, name in self._found if name == pack.name and folder.startswith(above)]
        if (includes := pack.includes) and any(
            self._ask(above, pack, lambda j: includes(j, folder)) for above in outer
        ):
            return
        if self._is_sample(folder):
            self.left_out[folder, pack.name] = "a fixture, an example or documentation"
        else:
            self._found[folder, pack.name] = pack

    def _is_sample(self, folder: str) -> bool:
        shown = folder.removeprefix(self._job.prefix)
        if is_sample(shown):
            return True
        tests = _TESTS.search(shown)
        if tests is None or re.search(r"Tests?/$", shown):
            return False
        held = any(folder.startswith(above) and above != folder for above, _ in self._found)
        return held or shown.count("/", tests.end()) > 1

    def _is_claimed(self, folder: str, pack: Pack) -> bool:
        if not self._has_source(folder, pack, ()):
            return False
        return pack.claims is None or self._ask(folder, pack, pack.claims, unsure=True)

    def _ask(self, folder: str, pack: Pack, question: Callable[[Job], bool], *, unsure: bool = False) -> bool:
        """A manifest that cannot be read is for the project's checks to report."""
        with suppress(ScError):
            return question(replace(self._job, prefix=folder, pack=pack.name))
        return unsure

    def _has_source(self, folder: str, pack: Pack, nested: tuple[str, ...]) -> bool:
        job = self._job
        return any(
            not (path.endswith(HEADERS) or path.startswith(nested) or _is_aside(path.removeprefix(folder)))
            and not (job.scope.is_excluded(path) or job.scope.is_vendored(job.tree, path))
            for path in self._under(folder)
            if path.endswith(pack.suffixes)
        )

    def _under(self, folder: str) -> Iterator[str]:
        if not folder:
            return iter(self._job.tree)
        rest = map(self._paths.__getitem__, range(bisect_left(self._paths, folder), len(self._paths)))
        return takewhile(lambda path: path.startswith(folder), rest)

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self._job.tree)

    def _fall_back(self) -> None:
        """With no manifest at all, loose files mark the analyzed folder. A named file marks any folder that is free."""
        top = self._job.prefix
        wanted = [pack for pack in self._packs if pack.fallback]
        for pack in wanted:
            if not self._found and self._is_loosely_marked(pack) and self._claims_top(pack):
                self._found[top, pack.name] = pack
        for folder, pack in self._marked(wanted, globs=False):
            holders = [each for (above, _), each in self._found.items() if folder.startswith(above)]
            if all(each.fallback and each is not pack for each in holders) and not self._is_sample(folder):
                self._consider(folder, pack)

    def _is_loosely_marked(self, pack: Pack) -> bool:
        top = self._job.prefix
        places = (path.removeprefix(top).rpartition("/") for path in self._under(top))
        return any(folder in pack.loose_folders and pack.is_marker(name) for folder, _, name in places)

    def _claims_top(self, pack: Pack) -> bool:
        return pack.claims is None or self._ask(self._job.prefix, pack, pack.claims, unsure=True)

    def _last_resort(self, marked: list[tuple[str, Pack]]) -> list[Project]:
        """A project with no source file yet, or one made of the user's commands."""
        top = self._job.prefix
        found = self._for_commands(top) or [pack for folder, pack in marked if folder == top and self._claims_top(pack)]
        return self._finished({(top, pack.name): pack for pack in found[:1]})

    def _finished(self, found: dict[tuple[str, str], Pack]) -> list[Project]:
        projects = []
        for (folder, name), pack in sorted(found.items(), key=lambda item: item[0][0]):
            below = [(inner, kind) for inner, kind in (*found, *self.left_out) if inner.startswith(folder)]
            takes_any = pack.fallback or not pack.markers
            nested = tuple(sorted({inner for inner, kind in below if inner != folder and (kind == name or takes_any)}))
            only_gathers = any((inner, name) in found for inner in nested) and not self._has_source(
                folder, pack, nested
            )
            if (folder, name) in self._forced or not only_gathers:
                project = self._settings.project(folder, pack, nested)
                samples = tuple(inner for inner in nested if self._is_passed_over(inner, name, found))
                projects.append(replace(project, job=replace(project.job, samples=samples)))
        return projects

    def _is_passed_over(self, folder: str, pack: str, found: dict[tuple[str, str], Pack]) -> bool:
        return (folder, pack) not in found and not self._settings.skips(folder, pack)

    def _nothing(self) -> ScError:
        passed = [
            f"{folder.removeprefix(self._job.prefix) or '.'} ({why})" for (folder, _), why in self.left_out.items()
        ]
        manifests = [pack.markers[0] for pack in packs.ALL if pack.markers and not pack.fallback]
        return ScError(
            "no language pack matches this folder" + (f"; left out: {', '.join(passed[:3])}" if passed else ""),
            f"Run it in a project's folder: one with {', '.join(manifests[:4])} or the like. "
            "Or pass --pack, or set `pack` or [[projects]] in analyzer.toml. `--only secrets` needs no pack.",
        )
