"""Install the skill that teaches a coding agent to use the gate."""

import argparse
import os

from scorecard import __version__
from scorecard.agents import skills
from scorecard.base.files import write_atomically
from scorecard.job import config
from scorecard.report.ansi import plain


def configure(parser: argparse.ArgumentParser) -> None:
    install = parser.add_subparsers(required=True, metavar="COMMAND").add_parser(
        "install", help="install the skill", description=__doc__
    )
    install.add_argument(
        "--agent",
        choices=[*skills.AGENTS, "all", "detected"],
        default="all",
        help="default: all. detected is for installers: only the agents that are here, once for each version",
    )
    one = install.add_mutually_exclusive_group()
    one.add_argument("--check", action="store_true", help="write nothing; exit 1 if a skill is missing or differs")
    one.add_argument("--force", action="store_true", help="replace a skill that differs")


def run(args: argparse.Namespace) -> int:
    stamp = config.user_path().with_name("agent-skills-version")
    automatic = args.agent == "detected" and not (args.check or args.force)
    if automatic and (why := _why_not(stamp.is_file() and stamp.read_bytes().strip() == __version__.encode())):
        print(f"Nothing was installed: {why}. Name an agent with --agent to install all the same.")
        return 0
    names = {"all": list(skills.AGENTS), "detected": skills.detected()}.get(args.agent, [args.agent])
    steps = [skills.install(folder, check=args.check, force=args.force) for folder in skills.folders(names)]
    if "muse" in names:
        steps.append(skills.install_in_muse(check=args.check, required=args.agent == "muse"))
    print("\n".join(plain(str(step)) for step in steps) or "No agent was detected.")
    states = {step.state for step in steps}
    if automatic and steps and "failed" not in states:
        write_atomically(stamp, f"{__version__}\n".encode())
    return 2 if "failed" in states else int(bool(states & {"missing", "differs"}))


def _why_not(done: bool) -> str | None:
    if os.environ.get("SCORECARD_NO_AGENT_SKILLS", "0") not in ("", "0"):
        return "SCORECARD_NO_AGENT_SKILLS is set"
    file = config.user_path()
    if file.is_file() and not config.parse(file.read_bytes(), str(file))["install_agent_skills"]:
        return f"install_agent_skills is false in {file}"
    return "this was already done for this version" if done else None
