"""What Rust's test programs print."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from scorecard.formats.junit import Case

# Cargo starts each test program, and rustdoc, through this. It leaves out the crates that a change cannot affect
# while the whole workspace is built, with the features that the full run has, and it marks each program's output.
WRAPPER = """\
#!/bin/sh
case $0 in *rustdoc) set -- "${SC_RUSTDOC:-rustdoc}" "$@" ;; esac
case "$0 $* " in *rustdoc\\ *\\ --test\\ * | *runner\\ *) ;; *) exec "$@" ;; esac
[ -z "$SC_INSIDE" ] || exec "$@"
case " $SC_CRATES " in *" $CARGO_PKG_NAME "*) ;; *) exit 0 ;; esac
case $0 in *rustdoc) [ -z "$SC_MEASURED" ] || set -- "$@" -Cinstrument-coverage ;; esac
printf '\\n@sc-start %s %s\\n' "$CARGO_PKG_NAME" "$1"
SC_INSIDE=1 "$@" 2>&1
status=$?
printf '\\n@sc-end %s\\n' $status
exit $status
"""

_MARKED = re.compile(r"^@sc-start (\S+) ([^\n]*)\n(.*?)^@sc-end (\d+)$", re.MULTILINE | re.DOTALL)
_RESULT = re.compile(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)", re.MULTILINE)
_BLOCK = re.compile(r"^---- (.+) stdout ----\n((?:(?!---- .* stdout ----$|failures:$).*\n)*)", re.MULTILINE)
_LIST = re.compile(r"^failures:\n((?:    .+\n)+)\n+test result: FAILED", re.MULTILINE)
_NOISE = re.compile(
    r"^(?:thread '.*panicked at .*:$|note: .*run with `RUST_BACKTRACE.*|stack backtrace:(?:\n +.*)*)", re.M
)
_STATUS: dict[str, Literal["passed", "skipped"]] = {"ok": "passed", "ignored": "skipped"}


class TestProgram(NamedTuple):
    """One test program's run. Without the wrapper, all of Cargo's output is one, with no crate."""

    crate: str
    path: str
    output: str
    failed: bool


def programs(output: str) -> list[TestProgram]:
    return [TestProgram(crate, path, text, status != "0") for crate, path, text, status in _MARKED.findall(output)]


def cases(program: TestProgram) -> Iterator[Case]:
    """The exit status decides whether anything failed: a test may print what looks like a result."""
    for name, result in _RESULT.findall(program.output):
        if result in _STATUS:
            yield Case(name, _STATUS[result], program.crate)
    if not program.failed:
        return
    details = dict(_BLOCK.findall(program.output))
    names = [line.strip() for listed in _LIST.findall(program.output) for line in listed.splitlines()]
    for name in names:
        detail = details.get(name, "")
        last = detail[max(detail.rfind("\nthread '"), 0) :]
        yield Case(name, "failed", program.crate, message=_NOISE.sub("", last).strip(), detail=detail)
    if not names:  # It died, or has a harness of its own.
        thread = re.findall(r"^thread '(?!main')([^']+)'", program.output, re.MULTILINE)
        tail = "\n".join([line for line in program.output.splitlines() if line.strip()][-8:])
        yield Case("".join(thread[-1:]), "failed", program.crate, message=tail, detail=program.output[-20_000:])
