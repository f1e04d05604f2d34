"""What a Rust project's files say of it, without running Cargo."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.paths import above, folder_of, join, subfolder
from scorecard.base.shapes import strings, table
from scorecard.job import Job, learned
from scorecard.job.pack import Tool

INSTALL_RUST = "Install Rust from https://rustup.rs, and put `cargo` on PATH."
INSTALL_CLIPPY = "rustup component add clippy"
INSTALL_COVERAGE = "rustup component add llvm-tools && cargo install cargo-llvm-cov"

_SETTINGS = ("rust-toolchain", "rust-toolchain.toml", "clippy.toml", ".clippy.toml", ".cargo/config.toml")
_NOT_PRODUCT = re.compile(r"(?:^|/)(?:tests|benches|examples)/|(?:^|/)src/tests?\.rs$")


def manifest(job: Job, folder: str) -> dict[str, Any]:
    """Empty when it cannot be read: Cargo says why."""
    try:
        return tomllib.loads(text_of(job.tree.get(f"{folder}Cargo.toml") or b""))
    except (ValueError, RecursionError):
        return {}


def path_dependencies(job: Job, folder: str) -> Iterator[str]:
    """Folders from the repository's root. One outside it starts with `..`."""
    own = manifest(job, folder)
    owners = [own, table(own, "workspace"), *table(own, "target").values()]
    kinds = ("dependencies", "dev-dependencies", "build-dependencies", "replace")
    lists = [table(owner, kind) for owner in owners for kind in kinds] + list(table(own, "patch").values())
    for listed in lists:
        for dependency in table(listed).values():
            yield from (subfolder(folder, path) for path in strings(dependency, "path"))


def includes(job: Job, folder: str) -> bool:
    """Whether the crate is a member of the project's workspace."""
    own = manifest(job, job.prefix)
    if "workspace" not in own or "workspace" in manifest(job, folder):
        return False
    listed = [subfolder(job.prefix, pattern) for pattern in strings(own, "workspace", "members", "*")]
    if folder not in listed and folder.startswith(
        tuple(subfolder(job.prefix, path) for path in strings(own, "workspace", "exclude", "*"))
    ):
        return False
    # Cargo refuses to build an unlisted crate below a workspace alone, so it is no project either.
    return any(fnmatchcase(folder, pattern) for pattern in listed) or "package" in manifest(job, folder)


def inputs(job: Job) -> Iterator[str]:
    for folder in above(f"{job.prefix}Cargo.toml"):
        yield from (folder + name for name in _SETTINGS)
        if folder != job.prefix and "workspace" in manifest(job, folder):
            yield from (f"{folder}Cargo.toml", f"{folder}Cargo.lock", *path_dependencies(job, folder))
    pending = [folder_of(path) for path in job.tree if posixpath.basename(path) == "Cargo.toml" and job.owns(path)]
    for folder in pending:
        fresh = set(path_dependencies(job, folder)).difference(pending)
        pending += fresh
        yield from (each for each in fresh if not each.startswith("../"))


def clippy_command(job: Job) -> list[str]:
    """That of `commands.lint`, else the first that the project's hooks, CI or tasks give. Empty if lint is off."""
    if isinstance(written := job.config["commands.lint"], str) and re.match(r"\s*(?:cargo clippy|$)", written):
        try:
            return shlex.split(written)
        except ValueError as error:
            fix = "Correct its quotes."
            raise ScError(f"commands.lint cannot be read: {error}", fix, rule="config.invalid") from None
    return next((command for command, _ in _learned_clippy(job)), ["cargo", "clippy"])


def lints_with_clippy(job: Job) -> bool:
    """False when `commands.lint` puts anything else in its place."""
    written = job.config["commands.lint"]
    return written is None or str(written).strip().startswith("cargo clippy")


def _learned_clippy(job: Job) -> Iterator[tuple[list[str], str]]:
    """Each with its file.

    One for another platform or another manifest, or with a value that only CI can tell, is passed over.
    """
    for each in learned.checks(job, "cargo", lambda each: "clippy" in each.args[:2]):
        line = shlex.join(each.args[each.args.index("clippy") :])
        if each.folder == job.prefix and not re.search(r"\$|--(?:target|manifest-path)[= ]|--fix\b| -Z", line):
            words = shlex.split(re.sub(r" --(?:message-format|color)[= ]\S+", "", line))
            # RUSTFLAGS would rebuild every dependency. Its lint levels do the same work as clippy's own flags.
            levels = re.findall(r"(?<!\S)(?:-[DWAF] ?|--(?:deny|forbid)[= ])\S+", dict(each.env).get("RUSTFLAGS", ""))
            dashes = ["--"] if levels and "--" not in words else []
            yield ["cargo", *words, *dashes, *" ".join(levels).split()], each.source


def uses_clippy(job: Job) -> bool:
    own = manifest(job, job.prefix)
    has_lints = table(own, "lints", "clippy") or table(own, "workspace", "lints", "clippy")
    has_settings = any(job.prefix + name in job.tree for name in ("clippy.toml", ".clippy.toml"))
    is_started = any("clippy" in each.args[:2] for each in learned.invocations(job, "cargo"))
    return bool(has_lints or has_settings or is_started or "cargo clippy" in str(job.config["commands.lint"]))


def tools(job: Job) -> Iterator[Tool]:
    cargo = ("cargo", f"+{job.config['toolchain']}") if job.config["toolchain"] else ("cargo",)
    yield Tool("cargo", INSTALL_RUST, probe=(*cargo, "--version"))
    command = clippy_command(job)
    origin = next((f"from {file}" for each, file in _learned_clippy(job) if each == command), "by default")
    origin = origin if job.config["commands.lint"] is None else "from analyzer.toml"
    runs = (f"{shlex.join(command)}  ({origin})",) if command else ()
    yield Tool("cargo-clippy", INSTALL_CLIPPY, uses_clippy(job), probe=(*cargo, "clippy", "--version"), runs=runs)
    yield Tool("cargo-llvm-cov", INSTALL_COVERAGE, required=False, probe=(*cargo, "llvm-cov", "--version"))


def is_test_only(job: Job, path: str) -> bool:
    """Whether the file is a test, a benchmark or an example, or lies under a `#[cfg(test)] mod name;`."""
    if _NOT_PRODUCT.search(path.removeprefix(job.prefix)):
        return True
    module = path.removesuffix(".rs").removesuffix("/mod")
    while module and f"{module}/Cargo.toml" not in job.tree:
        parent, name = posixpath.split(module)
        declaring = (f"{parent}.rs", *(join(parent, root) for root in ("mod.rs", "lib.rs", "main.rs")))
        if any(_declares_for_tests(job.tree.get(file) or b"", name) for file in declaring):
            return True
        module = parent
    return False


def _declares_for_tests(data: bytes, name: str) -> bool:
    if b"test" not in data or f"mod {name};".encode(errors="replace") not in data:
        return False
    from scorecard.packs.rust import complexity
    from scorecard.syntax import treesitter

    return any(
        item.type == "mod_item" and treesitter.field(item) == name
        for item in complexity.test_items(treesitter.parse("rust", data))
    )
