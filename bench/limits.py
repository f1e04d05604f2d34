"""Source files that are huge or deeply nested, through every check that reads them itself, under caps.

python -m bench.limits [SUFFIX or SHAPE ...]

Each case is a process with 2 GiB of memory and 20 s of CPU. It must be judged, or refused with the file's name.
"""

import resource
import sys
import tempfile
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import NamedTuple

from bench.timing import git, heading, row, timed
from scorecard.base.errors import EXPLAINED, explained
from scorecard.engine.analyze import Request, analyze, open_job
from scorecard.packs import ALL


class Language(NamedTuple):
    marker: dict[str, str]
    test: str  # A test file's path.
    start: str
    function: str  # With `N` for a number, and `BODY`.
    end: str = ""
    branch: str = "if (x) { x = 1; }"
    chained: str = " else "
    nested: tuple[str, str] = ("if (x) {\n", "}\n")


LANGUAGES = {
    ".py": Language(
        {"pyproject.toml": "[project]\nname = 'a'\n"}, "tests/test_a.py", "", "def test_N(x):\n    BODY\n", "",
        "if x: x = 1", "\n    el", ("[lambda: ", "]"),
    ),
    ".js": Language({"package.json": "{}"}, "a.test.js", "", "test('N', (x) => {\nBODY\n});\n"),
    ".tsx": Language({"package.json": "{}"}, "a.test.tsx", "", "it('N', () => {\nBODY\n});", nested=("<a>", "</a>")),
    ".go": Language({"go.mod": "module a\n"}, "a_test.go", "package a\n", "func TestN(x *testing.T) {\nBODY\n}\n"),
    ".rs": Language({"Cargo.toml": "[package]\nname = 'a'\n"}, "tests/a.rs", "", "#[test]\nfn aN() {\nBODY\n}\n"),
    ".java": Language({"pom.xml": "<project/>"}, "ATest.java", "class A {\n", "@Test void aN() {\nBODY\n}\n", "}"),
    ".cs": Language({"a.csproj": "<Project/>"}, "ATest.cs", "class A {\n", "void AN() {\nBODY\n}\n", "}"),
    ".php": Language({"composer.json": "{}"}, "ATest.php", "<?php\n", "function aN() {\nBODY\n}\n"),
    ".c": Language({"CMakeLists.txt": "project(a C)"}, "test_a.c", "", "void aN(int x) {\nBODY\n}\n"),
    ".sh": Language(
        {}, "test_a.sh", "", "aN() {\nBODY\n}\n", "", "[ a ]", " || ", ("if a; then\n", "a\nfi\n")
    ),
}  # fmt: skip
SHAPES = {
    "200 branches in a chain": lambda each: [each.chained.join([each.branch] * 200)],
    "900 branches in a chain": lambda each: [each.chained.join([each.branch] * 900)],
    "20,000 branches in a chain": lambda each: [each.chained.join([each.branch] * 20_000)],
    "20,000 nested blocks": lambda each: ["".join(part * 20_000 for part in each.nested)],
    "100,000 nested brackets": lambda _: ["x = " + "(" * 100_000 + "1" + ")" * 100_000 + ";"],
    "100,000 open brackets": lambda _: ["x = " + "([{" * 33_333],
    "100,000 terms": lambda _: ["x = " + "x + " * 100_000 + "1;"],
    "a line of 3 MB": lambda _: ['x = "' + "ab " * 1_000_000 + '";'],
    "5,000 functions": lambda each: [each.branch] * 5000,
    "100 MB": lambda _: ["x = 1;" * 1000] * 17_000,
}
_GATES = "sca,weakening,spec,a11y"


def text(language: Language, bodies: list[str]) -> str:
    functions = (language.function.replace("N", str(at)).replace("BODY", body) for at, body in enumerate(bodies))
    return language.start + "".join(functions) + language.end


def write(root: Path, files: dict[str, str]) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(content, "utf-8", "surrogateescape")


def read_by_every_check(root: Path, suffix: str) -> list[str]:
    """The errors of the gates that need no toolchain, and of the complexity count."""
    request = Request(str(root), diff="HEAD", only=_GATES, spec="spec.md")
    errors = [row["message"] for row in analyze(request)["findings"] if row["rule"] == "engine.unavailable"]
    with ExitStack() as stack:
        job = open_job(request, stack)
        try:
            for path in job.sources((suffix,)):
                list(next(pack for pack in ALL if suffix in pack.suffixes).functions(job, path))
        except EXPLAINED as error:
            errors.append(explained(error).message)
    return errors


def commit_sound(root: Path, suffix: str) -> None:
    language = LANGUAGES[suffix]
    sound = text(language, [language.branch])
    write(root, language.marker | {"spec.md": "`fn x`", f"code{suffix}": sound, language.test: sound})
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "sound"]):
        git(root, *words)


def outcome(suffix: str, shape: str) -> tuple[str, float, float]:
    """What became of a case, with its seconds of CPU and its megabytes."""
    language = LANGUAGES[suffix]
    with tempfile.TemporaryDirectory() as folder:
        commit_sound(Path(folder), suffix)
        write(Path(folder), dict.fromkeys([f"code{suffix}", language.test], text(language, SHAPES[shape](language))))
        argv = [sys.executable, "-m", "bench.limits", "--capped", folder, suffix]
        done = timed(argv, Path(__file__).parents[1], expect=range(-64, 256))
    return f"FAILED with status {done.status}" if done.status else done.output.strip(), done.cpu, done.megabytes


def _capped(folder: str, suffix: str) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)
    errors = sorted(set(read_by_every_check(Path(folder), suffix)))
    print("; ".join(error if suffix in error else f"FAILED: {error}" for error in errors) or "judged")


def _chosen(names: dict[str, object], words: list[str]) -> list[str]:
    return [name for name in names if name in words] or list(names)


def main(words: list[str]) -> bool:
    print(heading("File", "Shape", "Outcome", "CPU, s", "MB", texts=3))
    failed = False
    for suffix, shape in product(_chosen(LANGUAGES, words), _chosen(SHAPES, words)):
        said, seconds, megabytes = outcome(suffix, shape)
        print(row(suffix, shape, said, f"{seconds:.1f}", round(megabytes)), flush=True)
        failed |= "FAILED" in said
    return failed


if __name__ == "__main__":
    sys.exit(_capped(*sys.argv[2:]) if sys.argv[1:2] == ["--capped"] else main(sys.argv[1:]))
