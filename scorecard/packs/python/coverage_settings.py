"""What a project's settings for coverage.py and pytest-cov say: which code counts, and its floor."""

import configparser
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from scorecard.base.files import text_of
from scorecard.base.paths import folder_of, is_under, join
from scorecard.base.shapes import Table, obj
from scorecard.job import Job
from scorecard.job.pack import CoverageSettings, ToolFloor
from scorecard.packs.python import own_tests, settings

_FILES = (".coveragerc", ".coveragerc.toml", "setup.cfg", "tox.ini", "pyproject.toml")
_EXCLUDED = (r"^\s*if (typing\.)?TYPE_CHECKING:", r"^\s*((async )?def .*:\s*)?\.\.\.\s*(#|$)")  # coverage.py's own
_WILDCARDS = {"**/": "(?:.*/)?", "/**": "/.*", "*": "[^/]*", "?": "[^/]"}
_PACKAGE_ROOTS = ("", "src/", "lib/")


class _Written(NamedTuple):
    """The settings as the project has them."""

    flags: str  # pytest's arguments.
    run: Table
    report: Table
    file: str = ""  # The settings file that a command names.
    run_options: tuple[str, ...] = ()  # What `coverage run` and `coverage report` are told of the files to count.
    report_options: tuple[str, ...] = ()

    @property
    def floor(self) -> float:
        flagged = _flag(self.flags, "cov-fail-under")
        return _number(flagged[-1] if flagged else self.report.get("fail_under"))

    @property
    def has_branch_floor(self) -> bool:
        return bool(self.floor) and ("--cov-branch" in self.flags or _is_on(self.run.get("branch")))


def _written(job: Job) -> _Written:
    given = " ".join(job.test_args or own_tests.coverage_flags(job))
    flags = re.sub(r"(?m)^\s*[#;].*", "", "\n".join([*settings.texts(job, "pytest"), given]))
    to_run, to_report = own_tests.coverage_options(job)
    file = "".join(_flag(flags, "cov-config")[-1:]) or to_report.get("rcfile") or to_run.get("rcfile", "")
    run, report = _sections(job, [file] if file else _FILES)
    if "covdefaults" in _listed(run.get("plugins")):
        run, report = _with_covdefaults(run), {"fail_under": 100, **report}
    # One report may be of a part, such as the tests. That narrows its floor, and not what CRAP and new code take in.
    numbers: Table = {name: to_report[name] for name in ("fail_under", "precision") if name in to_report}
    return _Written(flags, {**run, **to_run}, {**report, **numbers}, file, _choosing(to_run), _choosing(to_report))


def _with_covdefaults(run: Table) -> Table:
    """That plugin sets these when coverage.py starts, and a floor of 100 unless there is one."""
    omitted = [*_listed(run.get("omit")), "*/__main__.py", "*/setup.py"]
    return {"source": ["."], **run, "branch": True, "omit": omitted}


def _choosing(options: dict[str, str]) -> tuple[str, ...]:
    return tuple(f"--{name}={options[name]}" for name in ("source", "include", "omit") if name in options)


def has_branch_floor(job: Job) -> bool:
    return job.config["coverage.enforce"] != "off" and _written(job).has_branch_floor


def read(job: Job) -> CoverageSettings:
    written = _written(job)
    flags, run, report = written.flags, written.run, written.report
    sources = _flag(flags, "cov") or [*_listed(run.get("source")), *_listed(run.get("source_pkgs"))]
    places = [place for source in sources for place in _places(job, source)]
    included = _listed(report.get("include")) or ([] if sources else _listed(run.get("include")))
    omitted = [*_listed(run.get("omit")), *_listed(report.get("omit"))]

    is_included, is_omitted = _matcher(job, included), _matcher(job, omitted)

    def measures(path: str) -> bool:
        is_inside = not places or any(is_under(path, place) for place in places)
        return is_inside and (not included or is_included(path)) and not is_omitted(path)

    def is_found(path: str) -> bool:
        """Whether coverage.py finds a file that no test loads."""
        folder = folder_of(path)
        is_package = f"{folder}__init__.py" in job.tree or _is_on(report.get("include_namespace_packages"))
        return bool(places) and (is_package or join(folder, ".") in places)

    name = "--cov-fail-under" if _flag(flags, "cov-fail-under") else "fail_under"
    is_by_pytest = re.search(r"--cov(?![\w-])", flags) is not None
    precision = int(_number([report.get("precision"), *_flag(flags, "cov-precision")][-1]))
    tool_floor = None
    if written.floor:
        from scorecard.packs.python.floors import Floor

        floor = Floor(
            floor=written.floor,
            is_by_branch=written.has_branch_floor,
            name=name,
            is_by_pytest=is_by_pytest,
            sources=_flag(flags, "cov"),
            settings_file=written.file,
            run_options=written.run_options,
            report_options=written.report_options,
            precision=precision,
            measures=measures,
            is_found=is_found,
        )
        tool_floor = ToolFloor(floor.measure, floor.from_record, floor.is_needed)
    return CoverageSettings(
        measures=measures,
        excluded=partial(_excluded, _exclusion(report)),
        floor=written.floor or None,
        floor_name=name,
        precision=precision,
        fails_tests=is_by_pytest,
        tool_floor=tool_floor,
        counts_tests=bool(written.floor),
        counts_unloaded=bool(places),
        is_stray=partial(_is_stray, job, places),
    )


def _is_stray(job: Job, places: list[str], path: str) -> bool:
    """coverage.py looks for files that never ran only in its sources and their packages, so not in docs/ or examples/.

    A project with no package at all is taken to use namespace packages, and has no stray files.
    """
    top, is_nested, _ = path.removeprefix(job.prefix).partition("/")
    is_named = any(is_under(path, place) for place in places if place != join(job.prefix, "."))
    if not is_nested or is_named or f"{top}/" in _PACKAGE_ROOTS:
        return False
    packages = [each for each in job.tree.ending("/__init__.py") if job.owns(each) and not job.scope.is_test(each)]
    return bool(packages) and not any(each.startswith(f"{job.prefix}{top}/") for each in packages)


def make_data_folder(job: Job) -> None:
    """`coverage run` makes the folder of its `data_file`, and tests may put their children's data there."""
    folder = folder_of(join(job.prefix, str(_sections(job, _FILES)[0].get("data_file", ".coverage"))))
    if folder != job.prefix and re.fullmatch(r"(?:\.?\w[\w.-]*/)+", folder):  # Inside the repository, with no variable.
        with suppress(OSError):
            (job.side.checkout() / folder).mkdir(parents=True, exist_ok=True)


def _flag(text: str, name: str) -> list[str]:
    """The values of a flag, in a line of arguments or a TOML list of them."""
    return re.findall(rf"""--{name}(?:=["']?|[ \t]+["']?|["'],\s*["'])([\w./][^\s"',]*)""", text)


def _sections(job: Job, names: Any) -> tuple[Table, Table]:
    """The `run` and `report` settings of the first file that has any."""
    for name in names:
        text = text_of(job.tree.get(join(job.prefix, name)) or b"")
        if "coverage" in text or "coverage" in name or name not in _FILES:
            with suppress(ValueError, configparser.Error, RecursionError):  # coverage.py will say what is wrong.
                found = _from_toml(name, text) if name.endswith(".toml") else _from_ini(text)
                if found:
                    return obj(found, "run"), obj(found, "report")
    return {}, {}


def _from_toml(name: str, text: str) -> Table:
    values = tomllib.loads(text)
    return obj(values, "tool", "coverage") or (values if "coverage" in name else {})


def _from_ini(text: str) -> Table:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    names = [name for name in parser.sections() if name.removeprefix("coverage:") in ("run", "report")]
    return {name.removeprefix("coverage:"): dict(parser[name]) for name in names}


def _listed(value: Any, separator: str = r"[,\n]") -> list[str]:
    items = value if isinstance(value, list) else re.split(separator, value) if isinstance(value, str) else []
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def _is_on(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "on", "1")


def _number(value: Any) -> float:
    return min(float(value), 100) if re.fullmatch(r"\d+(?:\.\d*)?", str(value).strip()) else 0


def _places(job: Job, source: str) -> Iterator[str]:
    """A source is a folder or a module's name. One that names nothing here narrows nothing."""
    module = source.replace(".", "/")
    options = [source, *(root + module + suffix for root in _PACKAGE_ROOTS for suffix in ("", ".py"))]
    for place in (join(job.prefix, option) for option in options):
        if any(is_under(path, place) for path in job.tree):
            yield place
            return


def _matcher(job: Job, patterns: list[str]) -> Callable[[str], bool]:
    """In coverage.py a name with no slash, and a `*` at either end of a path, match at any depth.

    A pattern must match the whole path: unlike in git, one that fits a folder does not take the files in it.
    """
    globs = (re.sub(r"^\*/", "**/", each if "/" in each else f"*/{each}") for each in patterns)
    split = (
        re.split(r"(\*\*/|/\*\*$|[*?]|\[\w[\w-]*\])", re.sub(r"/\*$", "/**", glob.removeprefix("./"))) for glob in globs
    )
    expressions = []
    for parts in split:
        with suppress(re.error):
            words = (_WILDCARDS.get(part, part) if at % 2 else re.escape(part) for at, part in enumerate(parts))
            expressions.append(re.compile("".join(words)))
    return lambda path: any(each.fullmatch(path.removeprefix(job.prefix)) for each in expressions)


def _exclusion(report: Table) -> Callable[[str], Any]:
    patterns = [*(_listed(report.get("exclude_lines"), "\n") or _EXCLUDED), *_listed(report.get("exclude_also"), "\n")]
    compiled = []
    for pattern in patterns:
        with suppress(re.error):
            compiled.append(re.compile(pattern))
    return lambda line: any(pattern.search(line) for pattern in compiled)


def _excluded(is_excluded: Callable[[str], Any], job: Job, path: str) -> set[int]:
    """Each line that matches, with the block that it opens or decorates."""
    excluded, depth, is_decorator = set(), None, False
    for number, line in enumerate(text_of(job.tree.get(path) or b"").split("\n"), 1):
        code, indent = line.strip(), len(line) - len(line.lstrip())
        if not code or code.startswith("#"):
            continue
        if depth is not None and (indent > depth or is_decorator or code.startswith((")", "]"))):
            is_decorator = is_decorator and not code.startswith(("def ", "async def ", "class "))
        elif is_excluded(line.rstrip("\r")):
            depth, is_decorator = indent, code.startswith("@")
        else:
            depth = None
            continue
        excluded.add(number)
    return excluded
