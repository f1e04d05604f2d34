"""Why a server died, from the end of its stderr, and what to do about it."""

import re
from collections.abc import Sequence

# The line that names an exception in Python, Node, Java and .NET, or a panic in Go and Rust.
_EXCEPTION = re.compile(
    r"[\s|]*(?:Exception in thread \S+ |Unhandled exception\. |Caused by: |Uncaught )?"
    r"(?:[\w.$]*(?:Error|Exception)(?: \[\w+\])?(?::|$)|panic: |thread '.*panicked at )"
)
_COMPLAINT = re.compile(r"\b(?:error|fatal|failed|cannot|missing|required|must|not (?:set|found))\b", re.IGNORECASE)
_FOOTER = re.compile(r"Node\.js v\d|exit status \d|npm (?:error|ERR!) A complete log|\W*$")
_NOT_INSTALLED = re.compile(r"No module named|Cannot find (?:module|package)|MODULE_NOT_FOUND|ClassNotFoundException")
_WRONG_VERSION = re.compile(r"cannot import name|does not provide an export named")
_SETTING = re.compile(r"environment|\benv\b|not set|unset|missing|required|must be|KeyError", re.IGNORECASE)
_VARIABLE = re.compile(r"\b(?!ERR_)[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")
_USAGE = re.compile(r"^usage:|arguments are required|missing (?:required )?(?:argument|option)", re.I | re.M)


def cause(lines: Sequence[str]) -> str:
    """The last exception; else the last line that complains; else the last line."""
    telling = [line for line in lines if not _FOOTER.match(line)]
    exceptions = [line for line in telling if _EXCEPTION.match(line)]
    complaints = [line for line in telling if _COMPLAINT.search(line)]
    return (exceptions or complaints or telling or [""])[-1].strip(" \t|")


def remedy(lines: Sequence[str]) -> str:
    said = cause(lines)
    if _NOT_INSTALLED.search(said):
        return "Build it and install its dependencies."
    if _WRONG_VERSION.search(said):
        return "Check that its dependencies are at versions that it supports."
    if _SETTING.search(said) and (variable := _VARIABLE.search(said)):
        return f"Pass the variable with `--env {variable[0]}`."
    if _USAGE.search("\n".join(lines)):
        return "Give its arguments after --."
    if said:
        return "Correct that error. The server gets none of your variables, unless you pass them with --env."
    return "Run its command yourself to see why. It must keep running, and speak MCP on stdin and stdout."
