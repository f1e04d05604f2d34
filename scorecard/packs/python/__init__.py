"""Python."""

from scorecard.job import late, of_code
from scorecard.job.pack import Pack

PACK = Pack(
    name="python",
    markers=("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile", "environment.yml", "pytest.ini"),
    suffixes=(".py",),
    companions=("uv.lock", "poetry.lock", "pdm.lock", ".python-version"),
    checks={
        "compile": of_code(late("scorecard.packs.python.types:check")),
        "tests": late("scorecard.packs.python.tests:check"),
        "lint": late("scorecard.packs.python.lint:check"),
        "sca": of_code(late("scorecard.packs.python.imports:check")),
        "mutation": late("scorecard.packs.python.mutation:check"),
    },
    functions=late("scorecard.packs.python.functions:functions"),
    includes=late("scorecard.packs.python.project:includes"),
    inputs=late("scorecard.packs.python.project:inputs"),
    tools=late("scorecard.packs.python.project:tools"),
    variables=late("scorecard.packs.python.project:variables"),
    runs_with_type_errors=True,
    test_files=late("scorecard.packs.python.project:test_files"),
    declarations=late("scorecard.packs.python.declarations:declared"),
    plain_tests=late("scorecard.packs.python.tests:plain"),
    by_hand="scorecard.packs.python.by_hand",
    warm="scorecard.packs.python.warm",
    ahead=tuple(f"scorecard.packs.python.{name}" for name in ("tests", "records", "outcomes", "lint")),
    why=late("scorecard.packs.python.why:explain"),
    coverage=late("scorecard.packs.python.coverage_settings:read"),
    syntax=late("scorecard.packs.python.types:syntax_errors"),
    weakening="scorecard.packs.python.weakening",
    fixers="scorecard.packs.python.formatters",
    outside=tuple(
        """pyproject.toml ruff.toml .ruff.toml .mypy.ini .pylintrc .python-version
        .pyenv/version .config/ruff .config/mypy .config/pylintrc""".split()
    ),
    installed=late("scorecard.packs.python.installed:paths"),
)
