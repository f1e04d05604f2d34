"""Rust's formatter."""

from scorecard.job import Job
from scorecard.job.fixer import WHOLE, Formatter, Missing, Program
from scorecard.job.learned import Call, Flags

_SETTINGS = dict.fromkeys(("rustfmt.toml", ".rustfmt.toml"), WHOLE)


def _cargo_fmt(job: Job, call: Call) -> Program | Missing:
    """Cargo knows the edition, and which files are modules. Many projects format with the nightly toolchain."""
    named = [word[1:] for word in call.invocation.args[:1] if word.startswith("+") and "$" not in word]
    channel = named[0] if named else job.config["toolchain"]
    env = {"RUSTUP_AUTO_INSTALL": "0"} | ({"RUSTUP_TOOLCHAIN": channel} if channel else {})
    return Program(("cargo", "fmt"), env) if job.runner.has("cargo-fmt") else Missing()


FORMATTERS = (
    Formatter(
        name="rustfmt",
        program="cargo",
        starts=r"cargo(?: \+\S+)? fmt|rustfmt",
        suffixes=(".rs",),
        write=("--",),
        check=("--", "--check"),
        checking="--check",
        flags=Flags(valued=r"-p|--(?:config(?:-path)?|package|manifest-path|color|edition)", kept=r"--config"),
        install="Run `rustup component add rustfmt`.",
        settings=_SETTINGS | {"Cargo.toml": r"^edition\b.*"},
        marks=_SETTINGS,
        is_standard=True,
        find=_cargo_fmt,
        skips=lambda job, _: lambda _: f"{job.prefix}Cargo.toml" not in job.tree,
        names_files=False,
        runs_at_marker=True,
    ),
)
