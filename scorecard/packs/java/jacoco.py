"""Coverage by JaCoCo's agent, which is added to the test JVMs whatever the build says about coverage."""

import re
from functools import cache
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import text_of, write_atomically
from scorecard.base.model import Coverage, LineHits, Step
from scorecard.base.paths import above, folder_of, name_of
from scorecard.formats import Hits, jacoco
from scorecard.job import Job, results
from scorecard.job.checkout.build import build_copy_of
from scorecard.job.runner import crashed
from scorecard.packs.java import project
from scorecard.packs.java.build import Build, java

VERSION = "0.8.16"
AGENT, CLI = ("org.jacoco.agent", "runtime"), ("org.jacoco.cli", "nodeps")
FETCH = f"Make org.jacoco:org.jacoco.agent and org.jacoco.cli {VERSION} reachable, or set engines.coverage = false."

_PACKAGE = re.compile(r"/\*.*?\*/|//[^\n]*|\bpackage\s+([\w.]+)\s*;|\{", re.S)


def repository() -> Path:
    """Maven's local repository, where it usually is."""
    return Path.home() / ".m2" / "repository"


def jar(job: Job, artifact: tuple[str, str]) -> Path:
    """Where the jar is, or else where the build tool is to put it."""
    name = f"{artifact[0]}-{VERSION}-{artifact[1]}.jar"
    local = repository() / "org" / "jacoco" / artifact[0] / VERSION / name
    kept = build_copy_of(job).shared / name
    if not kept.is_file() and local.is_file():
        write_atomically(kept, local.read_bytes())
    return kept


def is_wanted(job: Job) -> bool:
    return bool(job.config["engines.coverage"])


def is_at_hand(job: Job) -> bool:
    return jar(job, AGENT).is_file() and jar(job, CLI).is_file()


def data_file(job: Job) -> Path:
    return build_copy_of(job).own / "jacoco.exec"


def agent_option(job: Job) -> str:
    """Only the project's own packages are instrumented: libraries would cost time, and some refuse it."""
    one_a_folder = {folder_of(path): path for path in job.tree if path.endswith(".java") and job.owns(path)}
    packages = {".".join(package_of(job, path).split(".")[:3]) for path in one_a_folder.values()}
    includes = "*" if "" in packages or len(packages) > 50 else ":".join(f"{name}.*" for name in sorted(packages))
    return f"-javaagent:{jar(job, AGENT)}=destfile={data_file(job)},includes={includes}"


def package_of(job: Job, path: str) -> str:
    found = (each for each in _PACKAGE.finditer(text_of(job.tree.get(path) or b"")) if each[0][0] != "/")
    return next((each[1] or "" for each in found), "")


def module_of(build: Build, path: str) -> str | None:
    return next((folder for folder in above(path) if folder in build.modules), None)


def coverage(build: Build) -> Coverage:
    report = cache(lambda module: _report(build.job, build.measured.get(module, [])))

    def of(path: str) -> LineHits | None:
        name = f"{package_of(build.job, path).replace('.', '/')}/{name_of(path)}".removeprefix("/")
        return report(module_of(build, path)).get(name)

    return of


def _report(job: Job, folders: list[Path]) -> Hits:
    """One module's classes against the tests of all. JaCoCo refuses two classes of a name, as in META-INF/versions."""
    classes = [child for folder in folders if folder.is_dir() for child in folder.iterdir()]
    named = [f"--classfiles={each}" for each in classes if each.name != "META-INF" and each.suffix in ("", ".class")]
    if not named:
        return {}
    report = job.cache.temporary() / "jacoco.xml"
    program = java(job), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-jar", str(jar(job, CLI))
    argv = *program, "report", str(data_file(job)), *named, "--quiet", f"--xml={report}"
    if (done := job.run(Step("coverage", argv, install=project.JDK.install))).exit_code:
        if "Unsupported class file major version" in done.stderr:
            fix = "Compile for an earlier release of Java, or set engines.coverage = false."
            raise ScError(f"JaCoCo {VERSION} cannot read classes of so new a Java", fix)
        raise crashed(done)
    return results.read(report, jacoco.parse)
