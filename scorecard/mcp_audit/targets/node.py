"""Servers that run on Node: a folder, a file or an npm package."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.shapes import obj, seq, string
from scorecard.mcp_audit import children
from scorecard.mcp_audit.model import Json, Target
from scorecard.mcp_audit.targets import cache
from scorecard.mcp_audit.targets.manifests import project_of, read_manifest

# Only a registry's name and a version, tag or range: npm would also take a URL, a path or an option here.
PACKAGE = re.compile(r"((?:@[A-Za-z0-9~][\w.~-]*/)?[A-Za-z0-9][\w.~-]*)(?:@([\w^~<>=*][\w.^~<>=*|+ -]*))?", re.ASCII)
_EXACT = re.compile(r"\d+\.\d+\.\d+(?:-[\w.-]+)?")
_INSTALL = ("npm", "install", "--ignore-scripts", "--omit=dev", "--no-audit", "--no-fund", "--no-global", "--prefix")


def from_file(path: Path) -> Target:
    return _target(path, project_of(path, ["package.json"]))


def from_folder(folder: Path) -> Target:
    manifest = read_manifest(folder / "package.json")
    bins = [string(path) for path in obj(manifest.get("bin")).values()] or [string(manifest.get("bin"))]
    main = string(manifest.get("main"))
    candidates = [bins[0], main, main and f"{main}.js", "dist/index.js", "index.js", "src/index.js"]
    entry = next((folder / name for name in candidates if name and (folder / name).is_file()), None)
    if entry is None:
        raise ScError(
            f"{manifest.get('name', folder)} has no entry point: {bins[0] or main or 'dist/index.js'} is not there",
            "Build it first, or give its command after --.",
        )
    return _target(entry, folder)


def _target(entry: Path, package: Path | None) -> Target:
    manifest = read_manifest(package / "package.json") if package else {}
    return Target(
        string(manifest.get("name")) or str(entry),
        string(manifest.get("version")),
        (str(entry),) if _is_native(entry) else ("node", str(entry)),
        cwd=package or entry.parent,
        package=package,
        source=entry,
    )


def _is_native(entry: Path) -> bool:
    """A package's bin may be a compiled program or a shell script."""
    with entry.open("rb") as file:
        start = file.readline(100)
    return start.startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90", b"#!/bin/", b"#!/usr/bin/env bash"))


def from_registry(spec: str) -> Target:
    match = PACKAGE.fullmatch(spec)
    if not match or spec.endswith((".tgz", ".tar", ".tar.gz")):
        raise ScError(
            f"`{spec}` is no file, folder, URL or package name",
            "Check the path. A command goes after --, as in `sc mcp -- python server.py`.",
        )
    name, version = match[1], match[2] or "latest"
    if not _EXACT.fullmatch(version):
        version = string(view(name, version).get("version"))
    folder = cache.installed(
        f"npm {name}@{version}", lambda empty: install({name: version}, empty, f"{name}@{version}")
    )
    return from_folder(folder / "node_modules" / name)._replace(source=None)


def view(name: str, version: str = "latest") -> Json:
    """The manifest of the newest release that matches."""
    text = children.run(["npm", "view", "--json", f"{name}@{version}"], cache.root(), f"find {name} on npm")
    found: Any = None
    with suppress(ValueError):
        found = json.loads(text)
    releases = [one for one in map(obj, seq(found) or [found]) if _EXACT.fullmatch(string(one.get("version")))]
    if not releases:
        raise ScError(f"npm has no release of {name} that matches {version}", "Check the version.")
    return max(releases, key=lambda one: [int(part) for part in re.findall(r"\d+", one["version"])])


def install(dependencies: Json, folder: Path, what: str) -> None:
    """Install under a manifest that we write, so that npm reads no .npmrc or script of the target's."""
    (folder / "package.json").write_text(json.dumps({"private": True, "dependencies": dependencies}))
    # npm builds a dependency that comes from git, scripts or no scripts. With no git it cannot fetch one.
    env = os.environ | {"npm_config_allow_git": "none", "npm_config_git": "git-dependencies-are-not-installed"}
    children.run([*_INSTALL, str(folder)], folder, f"install {what}", env)
