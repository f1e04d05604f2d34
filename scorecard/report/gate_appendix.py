"""What follows the findings in the gate's reports."""

from scorecard.base.model import Report
from scorecard.base.text import count, duration
from scorecard.report.document import Bar, Code, ResultCell, Section

_MUTANTS = {"killed": "Killed", "survived": "Survived", "timeout": "Timed out", "unviable": "Not viable"}


def sections(report: Report) -> list[Section]:
    return [part for part in (worst(report), _tests(report), _time(report), *notes(report)) if part]


def worst(report: Report) -> Section | None:
    threshold, functions = report["crap"]["threshold"], report["crap"]["worst"]
    if not functions:
        return None
    rows = [
        (
            Code(each["symbol"]),
            Code(f"{each['file']}:{each['line']}"),
            str(each["cc"]),
            Bar(each["coverage"], f"{each['coverage']:.0%}"),
            ResultCell("bad", f"{each['crap']:.1f}") if each["crap"] > threshold else f"{each['crap']:.1f}",
        )
        for each in functions
    ]
    columns = ("Function", "Where", "Complexity", "Coverage", "CRAP")
    return Section(f"Highest CRAP scores (threshold {threshold:g})", columns=columns, rows=rows, folded=True)


def _tests(report: Report) -> Section | None:
    tests = report["tests"]
    if not tests["total"]:
        return None
    rows = [(f"{cause['count']:,}", cause["reason"]) for cause in tests.get("ran", [])[:20]]
    title = f"{tests['selected']:,} of {count(tests['total'], 'test')} ran"
    return Section(title, text=tests["reason"], columns=("Tests", "Why they ran"), rows=rows, folded=True)


def timings(report: Report) -> list[tuple[str, int]]:
    """Milliseconds by engine, the slowest first."""
    spent = dict(report.get("timings", {}))
    if not spent:
        for run in report["runs"]:
            spent[run["engine"]] = spent.get(run["engine"], 0) + run["duration_ms"]
    return sorted(spent.items(), key=lambda pair: -pair[1])


def _time(report: Report) -> Section | None:
    rows = [(engine, duration(spent)) for engine, spent in timings(report)]
    return Section("Where the time went", columns=("Engine", "Time"), rows=rows, folded=True) if rows else None


def notes(report: Report) -> list[Section]:
    """The parts that only some reports have."""
    parts = (_new_code(report), _projects(report), _mutation(report), _review(report), *_generated(report))
    return [part for part in parts if part]


def _new_code(report: Report) -> Section | None:
    coverage = report.get("coverage")
    if not coverage:
        return None
    rows = [
        (Code(each["file"]), ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in each["lines"][:30]))
        for each in coverage["untested"][:50]
    ]
    title = f"Tests run {coverage['tested']:,} of {count(coverage['new_statements'], 'new statement')}"
    return Section(title, columns=("File", "Untested lines") if rows else (), rows=rows)


def _projects(report: Report) -> Section | None:
    projects = report.get("projects", ())
    if len(projects) < 2:
        return None
    rows = [(Code(each["root"]), each["pack"], "yes" if each["affected"] else "no") for each in projects]
    title = f"{sum(each['affected'] for each in projects):,} of {count(len(projects), 'project')} judged"
    return Section(title, columns=("Project", "Pack", "Judged"), rows=rows, folded=True)


def _mutation(report: Report) -> Section | None:
    mutation = report["mutation"]
    counts = [f"{mutation[name]:,}" for name in _MUTANTS]
    if mutation["status"] == "empty-diff":
        return Section("Mutation", "There was nothing to mutate in the changed lines.")
    if not any(mutation[name] for name in _MUTANTS):
        return None
    score = "" if mutation["score"] is None else Bar(mutation["score"], f"{mutation['score']:.0%}")
    text = "" if mutation["status"] == "ran" else "Not every mutant was tried."
    return Section("Mutation", text, (*_MUTANTS.values(), "Score"), [(*counts, score)])


def _review(report: Report) -> Section | None:
    review = report.get("llm", {})
    if "verdict" not in review:
        return None
    return Section(
        f"Review by {review['model']}: {review['verdict']}", report.get("intent", ""), bullets=review["notes"]
    )


def _generated(report: Report) -> list[Section]:
    generated = report.get("generated_files_warning", {})
    return [
        Section(title, text=generated["suggested_action"], bullets=[Code(path) for path in generated[key]], folded=True)
        for key, title in (
            ("skipped_files", "Generated files skipped by source analysis"),
            ("files", "Generated files that were analyzed"),
        )
        if generated.get(key)
    ]
