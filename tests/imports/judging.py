"""Run one ecosystem's check in process, on files written for the test."""

import venv
from contextlib import ExitStack

from scorecard.engine.analyze import Request, open_job


def outcome(repo, check, **request):
    with ExitStack() as stack:
        return check(open_job(Request(path=str(repo.root), **request), stack))


def brief(findings):
    """Each finding as `name:line kind`."""
    kinds = {"undeclared_dependency": "undeclared", "hallucinated_import": "missing", "import_unresolved": "unresolved"}
    return sorted(f"{each.key}:{each.line} {kinds[each.rule.removeprefix('sca.')]}" for each in findings)


def judge(repo, check, files):
    repo.write(files)
    return brief(outcome(repo, check).findings)


def environment(folder):
    """Make an empty virtual environment, and return its site-packages."""
    venv.create(folder, symlinks=True)
    (folder / ".gitignore").write_text("*\n")
    return next(folder.glob("**/site-packages"))
