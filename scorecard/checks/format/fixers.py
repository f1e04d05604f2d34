"""Everything that `sc fix` runs on a job's files."""

from collections.abc import Iterator

from scorecard.base.errors import ScError
from scorecard.checks.format import uses
from scorecard.job import Job
from scorecard.job.fixer import Fixer


def find(job: Job) -> tuple[list[Fixer], list[ScError]]:
    """The fixers in order, and an error for each formatter that is missing.

    Formatters come last, since another fix can leave code unformatted.
    """
    paths = [path for path in (job.tree if job.changed is None else job.changed) if path.startswith(job.prefix)]
    found, errors = [*_of_tools(job, paths), *_linters(job, paths)], []
    for use in uses.find(job, for_fixing=True):
        if missing := use.missing:
            remedy = missing.install if missing.install.endswith(".") else f"Run `{missing.install}`."
            errors.append(ScError(f"{use.formatter.name} {missing.why}", remedy))
        else:
            found.append(use.fixer(use.formatter.write))
    return found, errors


def _of_tools(job: Job, paths: list[str]) -> Iterator[Fixer]:
    if job.config["tools"]:
        from scorecard.checks import tools

        yield from tools.fixers(job, paths)


def _linters(job: Job, paths: list[str]) -> Iterator[Fixer]:
    """A project whose `commands.lint` takes the place of its pack's linters gets none of their fixes."""
    for pack, module in uses.modules(job) if job.config["commands.lint"] is None else ():
        suffixes = getattr(module, "LINTED", ())
        own = [path for path in paths if path.endswith(suffixes) and job.scope.is_source(job.tree, path)]
        for here, listed in uses.by_manifest(job, pack, own):
            yield from (fixer._replace(gate="lint") for fixer in module.linters(here, listed))
