"""The process that answers one call of the MCP server."""

from importlib import import_module

from scorecard.base.errors import ScError
from scorecard.engine import worker


def _answer(own: worker.Worker, call: worker.Message) -> worker.Message:
    tool = getattr(import_module("scorecard.agents.answers"), call["name"])
    try:
        return dict(tool({"path": "."} | call["arguments"], own.watch)._asdict())
    except ScError as error:
        return _refusal(error.message, error.fix)
    except OSError as error:
        return _refusal(str(error), "Check the path and its permissions.")


def _refusal(message: str, fix: str) -> worker.Message:
    from scorecard.secrets.redact import redact

    return {"error": redact(message), "fix": redact(fix)}


if __name__ == "__main__":
    worker.serve(_answer)
