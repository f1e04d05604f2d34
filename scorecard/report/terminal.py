"""The report for a person at a terminal: the verdict first, then only what needs doing."""

import re
from collections.abc import Iterator

from scorecard import __version__
from scorecard.base.model import Report
from scorecard.base.text import count, line_ranges
from scorecard.checks.gates import of_engine
from scorecard.engine.verdict import by_urgency, exit_status, failed_gates, is_stop
from scorecard.job.gate import Row
from scorecard.report.ansi import Paint, painter, plain

_SHOWN = 10


def render(report: Report, color: bool = False) -> str:
    paint = painter(color)
    sections = [
        [_headline(report, paint), paint(_context(report), "dim"), *_gates(report, paint)],
        *_findings(report, paint),
        list(_crap(report, paint)) if report["scope"]["mode"] == "tree" else [],
        [paint(note, "dim") for note in _notes(report)],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section) + "\n"


def findings(report: Report, color: bool = False) -> str:
    """Only the findings, for a run that has no verdict yet."""
    return "\n\n".join(map("\n".join, _findings(report, painter(color))))


def errors(report: Report) -> str:
    """What stopped the run, for standard error when standard output is for a program."""
    stopped = [row for row in report["findings"] if is_stop(row)] if report["analysis"] == "incomplete" else []
    return "".join(
        f"error: {plain(row['message'].splitlines()[0])}. {plain(row['suggested_action'])}\n" for row in stopped
    )


def _headline(report: Report, paint: Paint) -> str:
    failed = failed_gates(report)
    if report["analysis"] == "incomplete":
        return f"{paint('FAIL', 'fail')}  the gate could not finish (exit 2)"
    if failed:
        excused = any(gate.get("baselined") and gate["id"] in report["fail_on"] for gate in report["gates"])
        why = "all in the baseline" if excused else "not in --fail-on"
        unselected = "" if exit_status(report) else f" (exit 0: {why})"
        return f"{paint('FAIL', 'fail')}  {', '.join(failed)}{unselected}"
    advisory = sum(not gate["pass"] for gate in report["gates"])
    return paint("PASS", "pass") + (f"  {count(advisory, 'advisory gate')} not passed" if advisory else "")


def _context(report: Report) -> str:
    scope, git = report["scope"], report["git"]
    files = count(len(scope["paths"]), "file")
    base = re.sub(r"^([0-9a-f]{7})[0-9a-f]{33,}$", r"\1", scope.get("base", ""))
    what = {"tree": "whole tree", "paths": f"{files} listed", "diff": f"{files} changed since {base}"}
    judged = f"{files} staged" if scope.get("staged") else what[scope["mode"]]
    judged = "" if scope["mode"] == "diff" and not base else judged  # The run stopped before it had a change.
    commit = (git["head"] or "")[:7] + (" dirty" if git["dirty"] and scope["mode"] == "tree" else "")
    pack = "" if report["pack"] == "unknown" else report["pack"]
    pack += f"  shard {report['shard']['index']}/{report['shard']['count']}" if "shard" in report else ""
    parts = [f"sc {__version__}", report["repo"], pack, commit.strip(), judged, f"{report['duration_ms'] / 1000:.1f} s"]
    return plain("  ".join(filter(None, parts)))


def _gates(report: Report, paint: Paint) -> Iterator[str]:
    tests = report["tests"]
    if passed := [gate["id"] for gate in report["gates"] if gate["pass"]]:
        yield f"  {paint('✓', 'green')} {', '.join(passed)}"
    for gate in report["gates"]:
        if not gate["pass"]:
            note = " (in the baseline)" if gate.get("baselined") else "" if gate["enforced"] else " (advisory)"
            mark = paint("!", "yellow") if note else paint("✗", "red")
            yield f"  {mark} {gate['id']}: {plain(gate['reason'])}{note}"
    if len(projects := report.get("projects", ())) > 1:
        affected = list(dict.fromkeys(project["root"] for project in projects if project["affected"]))
        names = plain(", ".join(affected[:8])) + (", ..." if len(affected) > 8 else "")
        judged = sum(project["affected"] for project in projects)
        yield f"  judged {judged:,} of {count(len(projects), 'project')}{': ' if names else ''}{names}"
    if tests["total"]:
        yield f"  ran {tests['selected']:,} of {count(tests['total'], 'test')}: {plain(tests['reason'])}"
    for name, what in (("existing", "already failing at the base"), ("flaky", "flaky")):
        if names := tests.get(name):
            listed = plain(", ".join(names[:3])) + (", ..." if names[3:] else "")
            yield f"  {paint('!', 'yellow')} {count(len(names), 'test')} {what}: {listed}"
    if reused := report.get("reused"):
        yield plain(f"  judged before, and not run again: {', '.join(of_engine(engine).name for engine in reused)}")
    yield from _new_code(report)
    yield from _further(report)


def _new_code(report: Report) -> Iterator[str]:
    if coverage := report.get("coverage"):
        yield f"  tested {coverage['tested']:,} of {count(coverage['new_statements'], 'new statement')}"
        for each in coverage["untested"][:5]:
            lines = (line for first, last in each["lines"] for line in range(first, last + 1))
            yield f"    untested: {plain(each['file'])} {line_ranges(lines)}"
        if len(coverage["untested"]) > 5:
            yield f"    and in {count(len(coverage['untested']) - 5, 'more file')}"


def _further(report: Report) -> Iterator[str]:
    mutation, review = report["mutation"], report.get("llm", {})
    if counts := [
        f"{mutation[name]:,} {name}" for name in ("killed", "survived", "timeout", "unviable") if mutation[name]
    ]:
        yield f"  mutants: {', '.join(counts)}"
    elif mutation["status"] == "empty-diff":
        yield "  mutants: none in the changed lines"
    if "verdict" in review:
        yield plain(f"  review by {review['model']}: {review['verdict']}")
        yield from (f"    {plain(' '.join(note.split()))[:240]}" for note in review["notes"][:3])


def _findings(report: Report, paint: Paint) -> Iterator[list[str]]:
    new = [row for row in report["findings"] if row.get("status") != "existing" and row["severity"] != "info"]
    chosen = by_urgency(report, new)[:_SHOWN]
    engines = list(dict.fromkeys(row["engine"] for row in chosen))
    yield from (list(_finding(row, paint)) for row in sorted(chosen, key=lambda row: engines.index(row["engine"])))
    if len(new) > _SHOWN:
        yield [f"{len(new) - _SHOWN:,} more in .sc/last-scorecard.json, or use --format html --out report.html"]


def _finding(row: Row, paint: Paint) -> Iterator[str]:
    place = "" if row["file"] == "." else row["file"] + (f":{row['span']['start_line']}" if row["span"] else "")
    checker = row["evidence"].get("type_checker")
    rule = paint(
        plain(f"type error ({checker})") if checker else row["rule"],
        "red" if row["severity"] == "error" or is_stop(row) else "yellow",
    )
    yield f"{paint(plain(place), 'bold')}  {rule}" if place else rule
    yield from (f"  {plain(line)[:240]}" for line in row["message"].split("\n")[:9])
    yield f"  {paint('→', 'dim')} {plain(row['suggested_action'] or '')}"


def _crap(report: Report, paint: Paint) -> Iterator[str]:
    worst = report["crap"]["worst"][:5]
    if worst:
        yield paint(f"  CRAP   CC   COV  highest scores (threshold {report['crap']['threshold']:g})", "dim")
    for row in worst:
        place = plain(f"{row['symbol']}  {row['file']}:{row['line']}")
        yield f"{row['crap']:6.1f} {row['cc']:4} {row['coverage']:5.0%}  {place}"


def _notes(report: Report) -> Iterator[str]:
    if fixable := sum(row.get("fixable", False) and row.get("status") != "existing" for row in report["findings"]):
        yield f"`sc fix{' --staged' if report['scope'].get('staged') else ''}` mends {count(fixable, 'finding')}."
    if existing := sum(row.get("status") == "existing" for row in report["findings"]):
        holder = "baseline" if "baseline" in report else "base"
        yield f"{count(existing, 'existing finding')} not counted: the {holder} has the same."
    if report["scope"]["mode"] == "tree" and (resolved := report.get("baseline", {}).get("resolved")):
        yield f"{count(resolved, 'finding')} of the baseline fixed: --write-baseline keeps them from coming back."
    if missing := report["scope"].get("not_fetched"):
        yield f"{count(missing, 'file')} not judged: this partial clone has only what its sparse checkout holds."
    if silenced := report["metrics"]["silenced"]:
        yield f"{count(silenced, 'finding')} silenced by a comment or the config."
    notes = [row for row in report["findings"] if row["severity"] == "info" and row.get("status") != "existing"]
    yield from (plain(f"{row['message']}.") for row in notes if row["engine"] == "config")
    if others := sum(row["engine"] != "config" for row in notes):
        yield f"{count(others, 'note')} in .sc/last-scorecard.json."
    generated = report.get("generated_files_warning", {})
    for key, text in (("skipped_files", "skipped (see scope.include_generated)"), ("files", "analyzed")):
        if paths := generated.get(key):
            more = f" and {len(paths) - 3:,} more" if len(paths) > 3 else ""
            yield plain(f"Generated files {text}: {', '.join(paths[:3])}{more}")
