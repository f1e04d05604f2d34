"""Whether a server's package has tests, in the way of its own language."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.shapes import obj, string
from scorecard.mcp_audit.model import Rating
from scorecard.mcp_audit.targets.manifests import read_manifest

_SMOKE = re.compile(r"smoke[\w-]*\.(?:mjs|js|ts|py|sh)", re.IGNORECASE | re.ASCII)
_TEST_FILES = {
    "pyproject.toml": r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py",
    "setup.py": r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py",
    "go.mod": r".*_test\.go",
    "Cargo.toml": r"(?:.*/)?tests(?:/.*)?\.rs",
    "pom.xml": r"(?:.*/)?src/test/.*",
    "build.gradle": r"(?:.*/)?src/test/.*",
    "build.gradle.kts": r"(?:.*/)?src/test/.*",
}
_NOT_OURS = frozenset(("node_modules", "venv", "site-packages", "vendor", "target", "build", "dist"))
_FIX = "Add `scripts/smoke.mjs` (or .js, .ts, .py, .sh) that starts the server and lists its tools."


def smoke_test(package: Path | None) -> Rating:
    if package is None:
        return Rating(0, "No source was found to look for tests in.", (), "Audit the server from its project's folder.")
    named = (path for path in package.glob("scripts/*") if _SMOKE.fullmatch(path.name))
    scripts = sorted(path.name for path in named if path.is_file() and path.stat().st_size)
    if scripts:
        return Rating(10, f"`scripts/{scripts[0]}` is present.")
    if _has_test_script(package):
        return Rating(7, "package.json has a test script, but there is no smoke script.", (), _FIX)
    pattern = "|".join(pattern for marker, pattern in _TEST_FILES.items() if (package / marker).is_file())
    if pattern and any(re.fullmatch(pattern, path) for path in islice(_files(package), 20_000)):
        return Rating(7, "The project has tests, but no smoke script.", (), _FIX)
    return Rating(0, "The package has no smoke script and no tests.", (), _FIX)


def _has_test_script(package: Path) -> bool:
    try:
        script = string(obj(read_manifest(package / "package.json").get("scripts")).get("test"))
    except ScError:
        return False
    return bool(script.strip()) and "no test specified" not in script


def _files(package: Path) -> Iterator[str]:
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = [name for name in subfolders if name not in _NOT_OURS and not name.startswith(".")]
        prefix = Path(folder).relative_to(package).as_posix()
        yield from (f"{prefix}/{name}" for name in names)
