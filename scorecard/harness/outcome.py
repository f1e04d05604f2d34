"""What the command and the Action both do with a report: write its files, and choose the exit status."""

from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically
from scorecard.harness import wording
from scorecard.harness.diff import Report, is_complete


def write(path: Path, text: str) -> None:
    try:
        write_atomically(path, text.encode("utf-8", "backslashreplace"))
    except OSError as error:
        raise ScError(f"cannot write {path}: {error.strerror}", "Name a file that you can write.") from None


def verdict(report: Report, least: int) -> tuple[int, str]:
    """The exit status, and why it is not 0."""
    gate = report["gate"]
    if not is_complete(report, gate):
        return 2, wording.incomplete(report, gate)
    gated = report["effective"] if gate == "effective" else report
    if gated["level"]["index"] < least:
        return (
            1,
            f"The {gate} level is {wording.level(gated)}, below the required L{least}. {wording.next_level(gated)}",
        )
    return 0, ""
