"""Python."""

from scorecard.engine.job import Pack, late

PACK = Pack(
    name="python",
    markers=("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile", "environment.yml", "pytest.ini"),
    suffixes=(".py",),
    checks={
        "compile": late("scorecard.packs.python.types:check"),
        "tests": late("scorecard.packs.python.tests:check"),
        "lint": late("scorecard.packs.python.lint:check"),
        "sca": late("scorecard.checks.imports.python:check"),
    },
    functions=late("scorecard.packs.python.functions:functions"),
)
