"""The functions of a shell script."""

from scorecard.base.model import Function
from scorecard.checks.complexity import parsed, with_own_lines
from scorecard.checks.complexity.parsed import Syntax
from scorecard.job import Job
from scorecard.syntax import treesitter
from scorecard.syntax.treesitter import field

SYNTAX = Syntax(
    functions=("function_definition",),
    decisions="""
        [(if_statement) (elif_clause) (for_statement) (c_style_for_statement) (while_statement) (ternary_expression)
         "&&" "||"] @decision
        ((case_item . (_) @pattern) @decision (#not-eq? @pattern "*"))
    """,
    name=field,
)


def functions(job: Job, path: str) -> list[Function]:
    return with_own_lines(path, parsed.spans(SYNTAX, "bash", treesitter.parse("bash", job.tree.read(path), path)))
