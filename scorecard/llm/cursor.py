"""Cursor's command-line agent. It has tools of its own, so it is given a masked copy of the project to use them on."""

import json
from contextlib import suppress

from scorecard.base.model import Step
from scorecard.job import Job
from scorecard.job.runner import crashed
from scorecard.llm.project import ProjectView


def model(job: Job) -> str:
    """Only one that the user named: the key's default is Ollama's, which Cursor refuses."""
    return str(job.config.values.get("llm", {}).get("model", ""))


def ask(job: Job, project: ProjectView, prompt: str) -> str:
    workspace = job.cache.temporary()
    for name in project.files:
        # Hidden folders hold the hooks and MCP servers that an agent would run in a workspace that it trusts.
        if not any(part.startswith(".") for part in name.split("/")) and (text := project.text(name)):
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_bytes(text.encode("utf-8", "replace"))
    (workspace / ".scorecard-review.md").write_bytes(prompt.encode("utf-8", "replace"))
    options = "--print", "--mode", "ask", "--output-format", "json", "--trust", "--workspace", str(workspace)
    request = "Read .scorecard-review.md in the workspace, and answer as it asks."
    argv = "cursor-agent", *options, *(("--model", model(job)) if model(job) else ()), request
    done = job.runner.start(Step("llm", argv, install="Install Cursor's CLI, and log in."), workspace).finish()
    with suppress(ValueError, LookupError, TypeError):
        answer = json.loads(done.stdout)
        if not done.exit_code and isinstance(answer["result"], str) and not answer.get("is_error"):
            return answer["result"]
    raise crashed(done, "Run `cursor-agent status`, and check llm.model.")
