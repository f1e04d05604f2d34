"""The report for a person at a terminal: the verdict first, then only what needs doing."""

from collections.abc import Iterator
from typing import Any

from scorecard import __version__
from scorecard.engine.verdict import counted, counts_against, exit_status, failed_gates
from scorecard.model import Report
from scorecard.report.ansi import Paint, painter, plain, wants_color  # noqa: F401
from scorecard.rules import ENGINES

Row = dict[str, Any]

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


def errors(report: Report) -> str:
    """What stopped the run, for standard error when standard output is for a program."""
    stopped = [row for row in report["findings"] if _stopped(row)] if report["analysis"] == "incomplete" else []
    return "".join(
        f"error: {plain(row['message'].splitlines()[0])}. {plain(row['suggested_action'])}\n" for row in stopped
    )


def _stopped(finding: Row) -> bool:
    return bool(finding["rule"] == "engine.unavailable" or finding["rule"].endswith(".invalid"))


def _headline(report: Report, paint: Paint) -> str:
    failed = failed_gates(report)
    if report["analysis"] == "incomplete":
        return f"{paint('FAIL', 'fail')}  the gate could not finish (exit 2)"
    if failed:
        unselected = "" if exit_status(report) else " (exit 0: not in --fail-on)"
        return f"{paint('FAIL', 'fail')}  {', '.join(failed)}{unselected}"
    advisory = sum(not gate["pass"] for gate in report["gates"])
    return paint("PASS", "pass") + (f"  {counted(advisory, 'advisory gate')} not passed" if advisory else "")


def _context(report: Report) -> str:
    scope, git = report["scope"], report["git"]
    files = counted(len(scope["paths"]), "file")
    what = {"tree": "whole tree", "paths": f"{files} listed", "diff": f"{files} changed since {scope.get('base')}"}
    judged = f"{files} staged" if scope.get("staged") else what[scope["mode"]]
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
            mark = paint("✗", "red") if gate["enforced"] else paint("!", "yellow")
            yield f"  {mark} {gate['id']}: {plain(gate['reason'])}{'' if gate['enforced'] else ' (advisory)'}"
    if len(projects := report.get("projects", ())) > 1:
        affected = list(dict.fromkeys(project["root"] for project in projects if project["affected"]))
        names = plain(", ".join(affected[:8])) + (", ..." if len(affected) > 8 else "")
        judged = sum(project["affected"] for project in projects)
        yield f"  judged {judged:,} of {counted(len(projects), 'project')}{': ' if names else ''}{names}"
    if tests["total"]:
        yield f"  ran {tests['selected']:,} of {counted(tests['total'], 'test')}: {plain(tests['reason'])}"


def _findings(report: Report, paint: Paint) -> Iterator[list[str]]:
    failed = failed_gates(report)
    new = [row for row in report["findings"] if row.get("status") != "existing" and row["severity"] != "info"]
    turns: dict[str, int] = {}

    def urgency(row: Row) -> tuple[bool, bool, int]:
        """Engines take turns, so that forty lint findings cannot hide a failing test."""
        turns[row["engine"]] = turns.get(row["engine"], 0) + 1
        blocks = ENGINES.get(row["engine"]) in failed and counts_against(row)
        return not _stopped(row), not blocks, turns[row["engine"]]

    chosen = sorted(new, key=urgency)[:_SHOWN]
    engines = list(dict.fromkeys(row["engine"] for row in chosen))
    yield from (list(_finding(row, paint)) for row in sorted(chosen, key=lambda row: engines.index(row["engine"])))
    if len(new) > _SHOWN:
        yield [f"{len(new) - _SHOWN:,} more in .sc/last-scorecard.json, or use --format html --out report.html"]


def _finding(row: Row, paint: Paint) -> Iterator[str]:
    place = "" if row["file"] == "." else row["file"] + (f":{row['span']['start_line']}" if row["span"] else "")
    rule = paint(row["rule"], "red" if row["severity"] == "error" or _stopped(row) else "yellow")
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
    if existing := sum(row.get("status") == "existing" for row in report["findings"]):
        yield f"{counted(existing, 'existing finding')} not counted: the base has the same."
    if silenced := report["metrics"]["silenced"]:
        yield f"{counted(silenced, 'finding')} silenced by a comment or the config."
    if notes := sum(row["severity"] == "info" and row.get("status") != "existing" for row in report["findings"]):
        yield f"{counted(notes, 'note')} in .sc/last-scorecard.json."
    generated = report.get("generated_files_warning", {})
    for key, text in (("skipped_files", "skipped (see scope.include_generated)"), ("files", "analyzed")):
        if paths := generated.get(key):
            more = f" and {len(paths) - 3:,} more" if len(paths) > 3 else ""
            yield plain(f"Generated files {text}: {', '.join(paths[:3])}{more}")
