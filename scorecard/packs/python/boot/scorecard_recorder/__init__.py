"""What Scorecard runs inside a project's interpreter: Python 3.8 or later, with nothing of ours installed.

It imports no more of the standard library than it must, since every child process of a test loads it too.
"""

import os
import sys

ROOT = "SCORECARD_ROOT"  # The checkout that is judged.
WORK_TREE = "SCORECARD_WORK_TREE"  # The user's checkout, when ROOT is a scratch copy.
SOURCES = "SCORECARD_SOURCES"  # Folders that must come before any installed copy of the project.
JOURNALS = "SCORECARD_JOURNALS"  # Record, and write here.
CHILD = "SCORECARD_CHILD"  # A test started this process, which reports to the folder of that name.
TRACER = "SCORECARD_TRACER"  # Scorecard's own coverage package, to lend.
ARCS = "SCORECARD_ARCS"  # Record arcs as well as lines, for a floor on branches.
RUNNER = "SCORECARD_RUNNER"  # "django" for its own test runner. pytest loads the recorder as a plugin.
SEEDED = "SCORECARD_SEEDED"  # PYTHONHASHSEED is ours. Neither the tests nor their children are to see it.
EVERYONE = "process:"  # How the cells of shared state start that every test reads. The rest names it for a user.

# Keys among a context's inputs, for what the recorder sees and coverage.py may not.
IN_CHILD = "in-child:"  # With a file that the context's child processes ran.
BEFORE_PLUGINS = "before-plugins:"  # With a file that was imported before pytest-cov could start.
NO_COVER = "no-cover:"  # pytest-cov pauses for this test.

LEFT = "."  # Among a module's values, with a cell of shared state: what its import put there.

# Django's routes.
ROUTE = "urlpatterns."  # How the name of one starts, among its module's values. Its name, options and patterns follow.
ANY_NAME = "*"  # The name of one that stands for several.
ANY_ROUTE = "route:"  # The input of a context that may depend on every one. With a module and a name, on that one.
RESOLVED, REVERSED = "resolve:", "reverse:"  # Inputs, with the path or the name that a context asked for.
ROUTES_OF = "routes:"  # An input, with a module whose routes Django has read.


def start() -> None:
    env = os.environ
    if env.pop(SEEDED, None):
        env.pop("PYTHONHASHSEED", None)
    if ROOT not in env or f"{__name__}.launching" in sys.modules:  # A Scorecard under another is on the path twice.
        return
    from . import launching, paths

    installed = (index for index, entry in enumerate(sys.path) if paths.is_installed(entry + os.sep))
    position = next(installed, len(sys.path))
    sys.path[position:position] = filter(None, env.get(SOURCES, "").split(os.pathsep))
    launching.follow_children()
    if WORK_TREE in env:
        from . import redirect

        redirect.install(env[WORK_TREE], env[ROOT])
    if JOURNALS in env:
        from . import recorder

        recorder.start()
