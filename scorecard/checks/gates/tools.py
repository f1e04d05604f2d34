"""Any other tool: each `[[tools]]` entry of the config is a gate of its own name."""

from collections.abc import Collection

from scorecard.base.shapes import Table
from scorecard.job import late
from scorecard.job.config import Config, invalid
from scorecard.job.gate import Gate, any_outcome


def gates(config: Config, taken: Collection[str]) -> tuple[Gate, ...]:
    """`taken` holds the names of the built-in gates and engines."""
    names = [tool["name"] for tool in config["tools"]]
    for name in names:
        if name in taken or name in ("none", "config", "baseline") or names.count(name) > 1:
            raise invalid(f"{config.source}: tools: the name {name!r} is in use", "Give the tool another name.")
    return tuple(map(_gate, config["tools"]))


def _gate(tool: Table) -> Gate:
    return Gate(
        tool["name"],
        (),
        check=late("scorecard.checks.tools:check", tool=tool),
        enforcement=lambda _: "named" if tool.get("advisory") else "on",
        needs_projects=False,
        reuse=any_outcome,
    )
