"""Every import names something that the project declares."""

from collections import Counter

from scorecard.base.rules import Rule
from scorecard.job.gate import Finished, Gate, Row, any_outcome

RULES = (
    Rule(
        "sca.undeclared_dependency", "sca", "warning", "sca:{file}:{key}",
        "An import is not declared",
        "The import names a known or installed package that the project's manifests do not declare. It works "
        "only while something else happens to install that package.",
        "Declare the dependency in the project's manifest, or remove the import.",
    ),
    Rule(
        "sca.hallucinated_import", "sca", "warning", "sca:{file}:{key}",
        "An import names nothing that exists",
        "The evidence at hand shows that nothing can provide this import.",
        "Correct the name, or add the module.",
    ),
    Rule(
        "sca.import_unresolved", "sca", "warning", "sca:{file}:{key}",
        "An import could not be resolved",
        "The import is not built in, local, declared or installed. No package index is asked, so it may be a "
        "real package or a made-up name.",
        "Check that the package exists and is the one you mean, then declare it.",
    ),
)  # fmt: skip


def _fields(run: Finished) -> Row:
    rules = Counter(row["rule"] for row in run.report["findings"] if row.get("status") != "existing")
    counts = {
        "hallucinated_imports": rules["sca.hallucinated_import"],
        "undeclared_dependencies": rules["sca.undeclared_dependency"],
    }
    return {"metrics": counts}


def _package(row: Row) -> tuple[str, str] | None:
    """One line of a manifest mends every import of a package. A name that exists nowhere is mended in each file."""
    if row["rule"] not in ("sca.undeclared_dependency", "sca.import_unresolved"):
        return None
    return row["evidence"].get("distribution") or row["message"], row["suggested_action"]


GATE = Gate(
    "sca",
    RULES,
    reuse=any_outcome,
    tasks=lambda plan: plan.pack_tasks("sca") if plan.job.config["engines.sca"] else (),
    fields=_fields,
    noun="undeclared import",
    shared_cause=_package,
    area="security",
    warning_cost=0.01,
)
