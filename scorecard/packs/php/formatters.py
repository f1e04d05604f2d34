"""PHP's formatters."""

from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase

from scorecard.base.paths import is_under, join, name_of
from scorecard.base.shapes import strings
from scorecard.job import Job
from scorecard.job.fixer import WHOLE, Formatter, Missing, Program
from scorecard.job.learned import Call, Flags

_CS_FIXER = dict.fromkeys((".php-cs-fixer.php", ".php-cs-fixer.dist.php"), WHOLE)
_PINT_FOLDERS = ("bootstrap/cache", "build", "node_modules", "storage")
_PINT_NAMES = ("_ide_helper*.php", ".phpstorm.meta.php", "*.blade.php")


def _installed(job: Job, call: Call) -> Program | Missing:
    from scorecard.packs.php import project

    found = project.program(replace(job, prefix=call.folder), call.invocation.program)
    if found is None:
        return Missing()
    return Program(("php", str(job.change.root / found)) if "/" in found else (found,))


def _cs_fixer(job: Job, call: Call) -> Program | Missing:
    """It takes several files only with `--config`, and then passes over the settings' own list unless told not to."""
    found = _installed(job, call)
    if isinstance(found, Missing):
        return found
    settings = [name for name in _CS_FIXER if call.folder + name in job.tree and not call.values("--config")]
    options = [f"--config={name}" for name in settings[:1]] + ([] if call.targets else ["--path-mode=intersection"])
    return Program((*found.argv, "fix", "--using-cache=no", "--no-interaction", *options))


def _pint_skips(job: Job, call: Call) -> Callable[[str], bool]:
    """Pint formats a named file whatever its own exclusions and those of its settings say."""
    from scorecard.git.layout import Layout

    settings = Layout(job.tree).parsed(join(call.folder, next(iter(call.values("--config")), "pint.json")))
    folders = [*_PINT_FOLDERS, *(each.strip("/") for each in strings(settings, "exclude", "*"))]
    names = [*_PINT_NAMES, *strings(settings, "notName", "*")]
    parts = ["/.", *(f"/{folder}/" for folder in folders), *strings(settings, "notPath", "*")]
    within = [join(call.folder, each) for each in strings(settings, "in", "*")]

    def skips(path: str) -> bool:
        inside = f"/{path.removeprefix(call.folder)}"
        if within and not call.targets and not any(is_under(path, folder) for folder in within):
            return True
        return any(part in inside for part in parts) or any(fnmatchcase(name_of(path), name) for name in names)

    return skips


FORMATTERS = (
    Formatter(
        name="pint",
        program="pint",
        suffixes=(".php",),
        write=(),
        check=("--test",),
        checking="--test|--bail|--repair",
        flags=Flags(valued=r"--(?:config|preset|format|cache-file)", kept=r"--(?:config|preset|no-config)"),
        install="Run `composer install`, with laravel/pint among the dependencies.",
        settings={"pint.json": WHOLE},
        marks={"pint.json": WHOLE, "composer.json": r'"laravel/pint"'},
        find=_installed,
        skips=_pint_skips,
    ),
    Formatter(
        name="php-cs-fixer",
        program="php-cs-fixer",
        starts=r"php-cs-fixer (?:fix|check)",
        suffixes=(".php",),
        write=(),
        check=("--dry-run",),
        checking="check|--dry-run",
        flags=Flags(valued=r"--(?:config|rules|format|path-mode)", kept=r"--(?:config|rules|allow-risky)"),
        install="Run `composer install`, with friendsofphp/php-cs-fixer among the dependencies.",
        settings=_CS_FIXER,
        marks=_CS_FIXER,
        find=_cs_fixer,
    ),
)
