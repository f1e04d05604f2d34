"""The functions of Java: methods, constructors and lambdas, named with their classes."""

from scorecard.base.model import Function
from scorecard.checks.complexity import parsed, with_own_lines
from scorecard.checks.complexity.parsed import Syntax
from scorecard.job import Job
from scorecard.syntax import treesitter
from scorecard.syntax.treesitter import field

SYNTAX = Syntax(
    functions=("method_declaration", "constructor_declaration", "compact_constructor_declaration", "lambda_expression"),
    decisions="""
        [(if_statement) (for_statement) (enhanced_for_statement) (while_statement) (do_statement) (catch_clause)
         (ternary_expression) (guard) "case" "&&" "||"] @decision
    """,
    name=field,
    containers=("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
)


def functions(job: Job, path: str) -> list[Function]:
    return with_own_lines(path, parsed.spans(SYNTAX, "java", treesitter.parse("java", job.tree.read(path), path)))
