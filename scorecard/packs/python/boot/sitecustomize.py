"""Python runs this at start-up in each of a project's processes, because its folder is on PYTHONPATH."""

import os
import sys


def _run_the_one_we_shadow() -> None:
    here = os.path.dirname(__file__)
    ours, path = sys.modules.pop(__name__), sys.path[:]
    sys.path[:] = filter(here.__ne__, path)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)
        if here in path:
            sys.path.insert(path.index(here), here)


__import__("scorecard_recorder").start()
_run_the_one_we_shadow()
