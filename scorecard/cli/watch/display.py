"""What `sc watch` shows: one live screen for a person, or lines or JSON for a program."""

import json
from collections.abc import Callable

from scorecard.base.model import Report
from scorecard.engine import verdict
from scorecard.report import terminal
from scorecard.report.ansi import plain

_WATCHING = "Watching for saves. Ctrl-C ends it."


class Display:
    def working(self, engines: str | None, interim: Report | None, *, is_new: bool = False) -> None:
        """A run has begun, or tells what it runs or has found so far."""

    def verdict(self, report: Report, written: list[str], *, is_final: bool = True) -> None:
        """`written` are the files that changed during this run, as they do in every one, and were not judged."""

    def confirmed(self) -> None:
        """The verdict that was not final stands."""

    def close(self) -> None:
        pass


class _Json(Display):
    def verdict(self, report: Report, written: list[str], *, is_final: bool = True) -> None:
        print(json.dumps(report | {"changed_meanwhile": written}), flush=True)


class _Lines(Display):
    """In the form that editors read from a compiler."""

    def __init__(self) -> None:
        self._is_judging = False

    def working(self, engines: str | None, interim: Report | None, *, is_new: bool = False) -> None:
        if not self._is_judging:
            print("sc: judging", flush=True)
        self._is_judging = True

    def verdict(self, report: Report, written: list[str], *, is_final: bool = True) -> None:
        self.working(None, None)  # An editor forgets the findings before at that line.
        self._is_judging = False
        for row in report["findings"]:
            if row.get("status") != "existing" and row["severity"] != "info":
                span = row["span"] or {"start_line": 1, "start_col": 1}
                place = f"{row['file']}:{span['start_line']}:{span['start_col']}"
                print(plain(f"{place}: {row['severity']}: {row['message'].splitlines()[0]} [{row['rule']}]"))
        word = "INCOMPLETE" if report["analysis"] == "incomplete" else report["verdict"].upper()
        failed = ", ".join(verdict.failed_gates(report))
        print(" ".join(filter(None, ["sc:", "OUTDATED" if written else word, failed, _note(written)])), flush=True)


class _Screen(Display):
    def __init__(self) -> None:
        from rich.live import Live

        self._body = ""
        self._engines = ""
        self._live = Live(screen=True, auto_refresh=False, vertical_overflow="crop")
        self._live.start()

    def working(self, engines: str | None, interim: Report | None, *, is_new: bool = False) -> None:
        self._engines = engines or self._engines
        if is_new:
            self._body = ""
        if interim:
            self._body = terminal.findings(interim, color=True)
        self._draw(f"Judging: {self._engines}")

    def verdict(self, report: Report, written: list[str], *, is_final: bool = True) -> None:
        self._body = terminal.render(report, color=True)
        self._draw(f"{_WATCHING} {_note(written)}" if is_final else "Checking that this change is the cause")

    def confirmed(self) -> None:
        self._draw(_WATCHING)

    def _draw(self, status: str) -> None:
        from rich.text import Text

        self._live.update(Text.assemble((f"{status}\n\n", "dim"), Text.from_ansi(self._body)), refresh=True)

    def close(self) -> None:
        self._live.stop()


def _note(written: list[str]) -> str:
    return (
        plain(f"({written[0]} changes during every run, so the verdict is for its earlier content)") if written else ""
    )


KINDS: dict[str, Callable[[], Display]] = {"screen": _Screen, "lines": _Lines, "json": _Json}
