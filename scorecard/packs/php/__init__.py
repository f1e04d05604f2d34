"""PHP, with Composer."""

from scorecard.engine.job import Pack, late

PACK = Pack(
    name="php",
    markers=("composer.json",),
    suffixes=(".php",),
    checks={
        "compile": late("scorecard.packs.php.syntax:check"),
        "tests": late("scorecard.packs.php.tests:check"),
        "lint": late("scorecard.packs.php.lint:check"),
        "sca": late("scorecard.checks.imports.php:check"),
    },
    functions=late("scorecard.checks.complexity.php:functions"),
    includes=late("scorecard.packs.php.project:includes"),
    inputs=late("scorecard.packs.php.project:inputs"),
    tools=late("scorecard.packs.php.project:tools"),
)
