"""PHP, with Composer."""

from scorecard.job import late
from scorecard.job.pack import Pack

PACK = Pack(
    name="php",
    markers=("composer.json",),
    suffixes=(".php",),
    companions=("composer.lock",),
    checks={
        "compile": late("scorecard.packs.php.syntax:check"),
        "tests": late("scorecard.packs.php.tests:check"),
        "lint": late("scorecard.packs.php.lint:check"),
        "sca": late("scorecard.packs.php.imports:check"),
    },
    syntax=late("scorecard.packs.php.syntax:errors"),
    functions=late("scorecard.packs.php.complexity:functions"),
    includes=late("scorecard.packs.php.project:includes"),
    inputs=late("scorecard.packs.php.project:inputs"),
    tools=late("scorecard.packs.php.project:tools"),
    declarations=late("scorecard.checks.spec.items:in_grammar", grammar="php", rule="unless hidden"),
    weakening="scorecard.packs.php.weakening",
    fixers="scorecard.packs.php.formatters",
)
