"""One audit, from what the user named to a redacted and validated report."""

import threading
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import NamedTuple

from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.mcp_audit.children import in_background
from scorecard.mcp_audit.model import Json, Listing, Options, Target
from scorecard.mcp_audit.probe.session import probe
from scorecard.mcp_audit.probe.stdio import Stdio
from scorecard.mcp_audit.targets import resolve
from scorecard.mcp_audit.targets.saved import read_listing

SIDE_BY_SIDE = 8


class Audit(NamedTuple):
    target: Target
    report: Json


def audit(subject: str, options: Options) -> Audit:
    """Audit a server, with secrets removed from the report or error. With no `subject`, `options.args` is run."""
    given = [*options.env.items(), *options.headers.items()]
    try:
        target = resolve(subject, options)
        given += [*target.env.items(), *target.headers.items()]
        report = _judge(target, options)
    except OSError as error:
        raise _redacted(ScError(str(error), "Check the path and its permissions."), given) from None
    except ScError as error:
        raise _redacted(error, given) from None
    from scorecard.mcp_audit.redaction import Redactor

    report = Redactor(given).value(report)
    schema.validate_report("mcp", report)
    return Audit(target, report)


def _redacted(error: ScError, given: Sequence[tuple[str, str]] = ()) -> ScError:
    from scorecard.mcp_audit.redaction import Redactor

    redactor = Redactor(given)
    return ScError(redactor.text(error.message, 3000).replace("\n", "\n    "), redactor.text(error.fix))


def _judge(target: Target, options: Options) -> Json:
    listing: Listing | str
    web = None
    if target.url:
        from scorecard.mcp_audit.checks import hosted
        from scorecard.mcp_audit.probe.site import list_tools, visit
        from scorecard.mcp_audit.probe.web import is_loopback

        _load_meanwhile()
        if is_loopback(target.url) and not options.site:
            listing = list_tools(target, options.timeout)
        else:
            site, listing = visit(target, options.timeout)
            web = hosted.run(site)
    elif target.saved is not None:
        listing = read_listing(target.saved)
    else:
        start = partial(Stdio, target, options.timeout)
        channel = start()
        _load_meanwhile()
        listing = probe(channel, start)
    from scorecard.mcp_audit.report import build

    return build(target, options, listing, web)


def _load_meanwhile() -> None:
    """Load what judging needs while the server is starting."""

    def load() -> None:
        import_module("scorecard.mcp_audit.report")
        import_module("scorecard.mcp_audit.render")
        import_module("scorecard.mcp_audit.redaction").Redactor().text("token = warm-up")
        import_module("scorecard.mcp_audit.checks.schemas").fault({})
        schema.acceptor("mcp")

    threading.Thread(target=load).start()


def audit_all(subjects: Sequence[str], options: Options) -> list[Audit | ScError]:
    """Audit several servers at once. The threads are daemons, because a pool would make Ctrl-C wait for each."""
    outcomes: list[Audit | ScError] = [ScError("the audit stopped unexpectedly", "Audit it alone.")] * len(subjects)
    slots = threading.Semaphore(SIDE_BY_SIDE)

    def one(index: int) -> None:
        with slots:
            try:
                outcomes[index] = audit(subjects[index], options)
            except ScError as error:
                outcomes[index] = error

    for thread in [in_background(one, index) for index in range(len(subjects))]:
        thread.join()
    return outcomes
