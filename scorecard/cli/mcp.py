"""Score an MCP server from 0 to 100, and list its faults.

An audit RUNS THE TARGET'S CODE as you, with no sandbox. Only a URL or a saved tool list runs none.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from scorecard import __version__
from scorecard.base import processes
from scorecard.base.errors import ScError
from scorecard.mcp_audit.audit import Audit, audit, audit_all
from scorecard.mcp_audit.gate import Thresholds, read_baseline, with_baseline
from scorecard.mcp_audit.model import FAIL_ON, PROFILES, Json, Options
from scorecard.mcp_audit.settings import parse_env, parse_headers
from scorecard.mcp_audit.targets import expand

_USAGE = """sc mcp [OPTIONS] TARGET [-- ARGS...]
       sc mcp [OPTIONS] -- COMMAND [ARGS...]
       sc mcp compare [OPTIONS] TARGET TARGET...
       sc mcp serve [--http] [--port N] [--allow-commands]
       sc mcp call audit --json '{"target": "..."}'"""
_TARGETS = """targets:
  ./folder, server.js, server.py    a Node or Python project or script
  NAME[@VERSION]                    an npm package, installed without its scripts
  pypi:NAME[==VERSION]              a PyPI package, installed from wheels
  github:OWNER/REPO[#REF]           a repository
  https://HOST/mcp                  a hosted server
  .mcp.json#NAME                    an entry of a client's config file
  tools.json                        a saved answer to tools/list

exit status: 0 passed, 1 failed a gate or could not be audited, 2 wrong usage"""
_FORMS = {  # The first one that is asked for wins.
    "badge": "print a shields.io badge in Markdown",
    "json": "print the report as JSON",
    "html": "print one self-contained page",
    "sarif": "print SARIF",
}


def configure(parser: argparse.ArgumentParser) -> None:
    _add_options(parser)
    # argparse drops `--`, and with it the line between a target and a command. `run` parses these words again.
    parser.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def _between(lowest: float, highest: float, kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not lowest <= kind(text) <= highest:
            raise argparse.ArgumentTypeError(f"{text} is not from {lowest:g} to {highest:g}")
        return kind(text)

    return number


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.usage, parser.epilog, parser.formatter_class = _USAGE, _TARGETS, argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("--version", action="version", version=f"sc {__version__}")
    for form, text in _FORMS.items():
        add(f"--{form}", action="store_true", help=text)
    add("--profile", choices=PROFILES, default="all", help="score one group of convention checks")
    add("--site", action="store_true", help="score a URL on loopback as a public site")
    add("--baseline", type=Path, metavar="FILE", help="compare with a report saved by --json")
    add("--min-quality", type=_between(0, 100, int), default=0, metavar="N", help="exit 1 under this quality score")
    add("--min-score", type=int, default=0, metavar="N", help="exit 1 under this convention score")
    add("--fail-on-regression", action="store_true", help="exit 1 on a lower score or a breaking change")
    add("--fail-on", choices=FAIL_ON, default="none", help="exit 1 on a finding this severe or worse")
    add("--env", action="append", default=[], metavar="NAME[=VALUE]", help="pass a variable to the server")
    add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="send a header to a hosted endpoint")
    add("--timeout", type=_between(0.1, 3600, float), default=30, metavar="SECONDS", help="for all replies (30)")
    add("--http", action="store_true", help="serve: use HTTP on loopback, not stdio")
    add("--host", default=os.environ.get("MCP_SCORECARD_HOST") or "127.0.0.1", help="serve: a loopback address")
    port = os.environ.get("MCP_SCORECARD_PORT") or "3000"
    add("--port", type=_between(0, 65535, int), default=port, metavar="N", help="serve: the port (3000)")
    add("--allow-commands", action="store_true", help="serve: let callers run any command")


def run(args: argparse.Namespace) -> int:
    parser = argparse.ArgumentParser(prog="sc mcp", description=__doc__, allow_abbrev=False)
    _add_options(parser)
    parser.add_argument("subjects", nargs="*", help=argparse.SUPPRESS)
    cut = args.words.index("--") if "--" in args.words else len(args.words)
    parser.parse_intermixed_args(args.words[:cut], args)
    env, headers = parse_env(args.env), parse_headers(args.header)
    options = Options(tuple(args.words[cut + 1 :]), env, headers, args.timeout, args.profile, args.site)
    if args.fail_on_regression and not args.baseline:
        parser.error("--fail-on-regression needs --baseline FILE")
    processes.adopt_orphans()
    commands = {"compare": _compare, "serve": _serve, "call": _call, "action": _action}
    if args.subjects and args.subjects[0] in commands:
        if options.args or args.baseline:
            parser.error(f"{args.subjects[0]} takes neither --baseline nor arguments after --")
        return commands[args.subjects.pop(0)](args, options)
    if len(args.subjects) > 1:
        parser.error("give one target. A command goes after --, and several targets after `compare`")
    if not args.subjects and not options.args:
        parser.error("give a target, or a command after --")
    return _audit(args, options)


def _complain(error: ScError, about: str = "") -> int:
    print(f"error: {about}{error.message}\n  {error.fix}", file=sys.stderr)
    return 1


def _gate(args: argparse.Namespace) -> Thresholds:
    return Thresholds(args.min_score, args.fail_on, args.fail_on_regression, args.min_quality)


def _verdict(failures: list[str]) -> int:
    for failure in failures:
        print(f"failed: {failure}", file=sys.stderr)
    return 1 if failures else 0


def _audit(args: argparse.Namespace, options: Options) -> int:
    gate = _gate(args)
    try:
        baseline = args.baseline and read_baseline(args.baseline)
        target, report = audit(args.subjects[0] if args.subjects else "", options)
        if baseline:
            report = with_baseline(report, baseline)
    except ScError as error:
        return _complain(error)
    from scorecard.mcp_audit.render import render

    form = next((form for form in _FORMS if getattr(args, form)), "markdown")
    print(render(form, report, target, gate), end="", flush=True)
    return _verdict(gate.failures(report))


def _compare(args: argparse.Namespace, options: Options) -> int:
    subjects = [one for subject in args.subjects for one in expand(subject)]
    if len(subjects) < 2 and subjects == args.subjects:
        raise ScError("compare needs two targets or more", "Name them, or a client's config file that holds them.")
    outcomes = audit_all(subjects, options)
    from scorecard.mcp_audit.redaction import Redactor
    from scorecard.mcp_audit.render import as_json, ranking

    gate = _gate(args)
    rows: list[Json] = []
    failures = []
    for subject, outcome in zip(map(Redactor().text, subjects), outcomes, strict=True):
        if isinstance(outcome, Audit):
            rows.append({"subject": subject, "report": outcome.report})
            failures += [f"{subject}: {failure}" for failure in gate.failures(outcome.report)]
        else:
            rows.append({"subject": subject, "error": outcome.message})
            _complain(outcome, f"{subject}: ")
    rows.sort(key=_rank, reverse=True)
    print(as_json(rows) if args.json else ranking(rows), end="", flush=True)
    return _verdict(failures) or int(any("error" in row for row in rows))


def _rank(row: Json) -> tuple[int, int]:
    report = row.get("report", {})
    return report.get("quality", {}).get("score", -1), report.get("totalScore", -1)


def _serve(args: argparse.Namespace, options: Options) -> int:
    if args.subjects or options.env or options.headers:
        raise ScError("serve takes no target, --env or --header", "Its callers choose the target, and would get them.")
    from scorecard.agents.server import INSTALL, has_sdk

    if not has_sdk():
        raise ScError("serve cannot start", INSTALL)
    from scorecard.mcp_audit import serve

    options = options._replace(commands=args.allow_commands)
    if args.http or os.environ.get("MCP_SCORECARD_TRANSPORT", "").lower() == "http":
        serve.over_http(options, args.host, args.port)
    else:
        serve.over_stdio(options)
    return 0


def _call(args: argparse.Namespace, options: Options) -> int:
    from scorecard.mcp_audit.render import as_json
    from scorecard.mcp_audit.tool import call

    try:
        name, text = args.subjects
        report = call(name, json.loads(text), options)
    except (ValueError, RecursionError):
        return _complain(ScError("call needs a tool and its JSON", """Write `call audit --json '{"target": "."}'`."""))
    except ScError as error:
        return _complain(error)
    print(as_json(report), end="", flush=True)
    return _verdict(_gate(args).failures(report))


def _action(_args: argparse.Namespace, _options: Options) -> int:
    from scorecard.mcp_audit.action import main

    return main()
