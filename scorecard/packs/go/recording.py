"""Putting probes into a test run through `go test -overlay`, and reading what each test ran and opened."""

import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from scorecard.base.paths import name_of
from scorecard.packs.go.blocks import OUTSIDE, needs_whole, starts_at_the_top
from scorecard.packs.go.code import BUILT, COUNTS_ALLOCATIONS, ENVIRONMENT, PROCESS, GoPackage, ModuleCode
from scorecard.packs.go.outline import Declaration, Outline
from scorecard.packs.go.state import WatchedState
from scorecard.selection.inputs import OPAQUE, digest
from scorecard.selection.record import slots_of
from scorecard.selection.regions import Trace

ANY_DATA = "data"
"""An input with no fingerprint: files that are read before the first test or by C, where Go logs nothing."""

_BOOT = Path(__file__).with_name("boot")
_SESSION = ""  # In place of a test's name: while none runs.
_STARTS_A_PROGRAM = re.compile(r"os/exec\.Command\w*|os\.StartProcess|syscall\.(?:Fork)?Exec|plugin\.Open")
_SCRATCH = "uses:#the file "  # One that git does not have, so that a test may have left it for another.
_WRITES_FILES = "writes files"
_WRITES_A_FILE = re.compile(r"(?:os|io/ioutil)\.(?:Create|WriteFile|OpenFile|Rename|Remove\w*)")
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_SEES_LINES = re.compile(r"runtime\.(?:Callers?|Stack)|runtime/debug\.(?:Print)?Stack|log\.L(?:short|long)file")
_READS_NO_FILE = re.compile(
    r"(?:bytes|cmp|container/\w+|context|encoding(?:/\w+)?|errors|flag|fmt|io|log(?:/slog)?|maps|math(?:/[\w/]+)?|path"
    r"|reflect|regexp|runtime|slices|sort|strconv|strings|sync(?:/atomic)?|testing|time|unicode(?:/\w+)?|unsafe)\.\w+"
    r"|os\.(?:Exit|Args|Std\w+|Getenv|LookupEnv|Setenv|Unsetenv|Err\w+)"
)


class Recording:
    """One run of `go test`."""

    def __init__(self, code: ModuleCode, packages: Iterable[str], *, race: bool) -> None:
        self._code, self._module = code, code.module
        self.folder = code.job.cache.temporary()
        self.overlay = self.folder / "overlay.json"
        self._files: dict[str, tuple[GoPackage, str]] = {}  # By the name that a file's probes are registered under.
        self._state = WatchedState(code)
        self._replaced: dict[str, str] = {}
        self._race = race
        self._root = os.path.realpath(code.job.side.checkout())
        self._hit, self._is_variable = cache(self._read_hits), cache(self._names_a_variable)
        self._of_points, self._of_block = cache(self._inputs_of_points), cache(self._inputs_of_block)
        self._written, self._file_keys = cache(self._possible_writes), cache(self._keys_of_file)
        tested = {name for name in packages if self._module.has_tests(name)}
        for name in sorted(set().union(*map(self._module.own_linked, tested))):
            self._instrument(code.package(name), is_tested=name in tested)
        self.overlay.write_text(json.dumps({"Replace": self._replaced}))

    def _instrument(self, package: GoPackage, *, is_tested: bool) -> None:
        for path in package.files:
            outline = self._code.outlines[path]
            if (outline.probes or outline.package_variables) and (is_tested or not path.endswith("_test.go")):
                name = digest(path)
                self._files[name] = package, path
                self._state.watch(name, package, path, self._built(package, name_of(path)))
                data = _instrumented(self._code.job.tree.read(path), outline, name, race=self._race)
                self._put(package, name_of(path), data)
        own = self._module.name(package.name)
        ending = ".go" if self._module.files(package.name, *BUILT) else "_test.go"
        if self._module.files(package.name, *BUILT, "TestGoFiles"):  # Else its name may even be a keyword.
            self._put(package, f"scorecard_links{ending}", _boot("links").replace("PACKAGE", own).encode())
        if is_tested:
            recorder = _boot("recorder").replace("PACKAGE", f"{own}_test").replace("LOG", digest(package.name))
            self._put(package, "scorecard_recorder_test.go", recorder.encode())
            state = _boot("state").replace("PACKAGE", f"{own}_test").replace("RACE", str(self._race).lower())
            self._put(package, "scorecard_state_test.go", state.encode())

    def _put(self, package: GoPackage, name: str, data: bytes) -> None:
        file = self.folder / f"{len(self._replaced)}.go"
        file.write_bytes(data)
        self._replaced[self._built(package, name)] = str(file)

    def _built(self, package: GoPackage, name: str) -> str:
        return os.path.join(self._module.packages[package.name]["Dir"], name)

    def has_seen_a_test(self, name: str) -> bool:
        """It has not when the tests ran out of its reach, as under an `-exec` that clears the environment."""
        return any(line.startswith("begin ") for line in self._lines(name, "events"))

    def traces(self, name: str, tests: Iterable[str]) -> dict[str, Trace]:
        """What each test of a package used, by its name. What ran while no test did counts for all of them."""
        package = self._code.package(name)
        events = self._lines(name, "events")
        traces = self._ran(events)
        self._state.add_writes(events, traces)
        for test, keys in self._opened(package):
            traces.setdefault(test, Trace()).inputs.update(keys)
        _share_files([trace for test, trace in traces.items() if test != _SESSION])
        for test in tests:  # One that did not begin is an example with no output, or was left out by TestMain.
            traces.setdefault(test, Trace({f"code:{package.folder}#{test}"}))
        session = traces.pop(_SESSION, Trace())
        self._complete_session(package, session, has_exited="exit -" in events)
        for trace in traces.values():
            trace.inputs |= {f"uses:{key[5:]}" for key in trace.inputs if self._is_variable(key)}
            trace.inputs |= {f"uses:{PROCESS}", f"uses:{ENVIRONMENT}"}
            trace.inputs |= session.inputs
            for region, points in session.points.items():
                trace.reach(region, points)
            if "counts allocations" in trace.inputs:  # Code that did not run can decide what is inlined.
                trace.inputs.update(*(self._code.closure(needs_whole(key)) for key in trace.points))
            if "sees lines" in trace.inputs:
                ran = (found for key in trace.points for found in self._code.declarations(key[5:]))
                trace.inputs |= {f"read:{path}" for path, _ in ran}
            elif "sees files" in trace.inputs:
                trace.inputs |= {key.replace("code:", "place:", 1) for key in trace.points}
        self._add_shared_state(package, traces.values())
        return traces

    def _add_shared_state(self, package: GoPackage, traces: Iterable[Trace]) -> None:
        """The test that happens to run the work of a sync.Once leaves its result for all that use the declaration."""
        once = list(self._code.run_once(package.name))
        order = {f"order:{package.folder}#{a} {b}" for a, b in pairwise(self._code.in_order(package.name))}
        for trace in traces:
            for key, probe, work in once:
                # Each `init` after the first has a number.
                keys = {key, *(each for each in trace.points if key.endswith("#init") and each.startswith(f"{key}#"))}
                if keys.isdisjoint(trace.inputs):
                    continue
                trace.inputs.add(f"uses:{key[5:]}")
                has_run = any(trace.points.get(each, 0) & probe for each in keys) or not work.isdisjoint(trace.points)
                if has_run or not (probe or work):
                    trace.inputs.add(f"writes:{key[5:]}")
            if any(key.startswith("writes:") for key in trace.inputs):
                trace.inputs |= order

    def _names_a_variable(self, key: str) -> bool:
        return key.startswith("code:") and any(each.kind == "var" for _, each in self._code.declarations(key[5:]))

    def _lines(self, name: str, kind: str) -> list[str]:
        file = self.folder / f"{digest(name)}.{kind}"
        return os.fsdecode(file.read_bytes()).split("\n")[:-1] if file.exists() else []

    def _ran(self, events: list[str]) -> dict[str, Trace]:
        hits: dict[str, dict[str, int]] = {}
        for running, line in _while_running([line for line in events if not line.startswith("left")], ""):
            _, file, bits = line.split(" ")
            mask = int.from_bytes(bytes.fromhex(bits), "little")
            for test in running:
                own = hits.setdefault(test, {})
                own[file] = own.get(file, 0) | mask
        traces = {test: Trace() for test in hits}
        for test, files in hits.items():
            for file, mask in files.items():
                inputs, points = self._hit(file, mask)
                traces[test].inputs |= inputs
                traces[test].points |= points
        return traces

    def _read_hits(self, file: str, mask: int) -> tuple[set[str], dict[str, int]]:
        package, path = self._files[file]
        inputs: set[str] = set()
        points = {}
        for number, each in enumerate(self._code.outlines[path].declarations):
            if reached := mask >> each.first_probe & (1 << each.probes) - 1:
                points[package.keys[path, each.first_probe]] = reached
                inputs |= self._of_points(file, number, reached)
        return inputs, points

    def _inputs_of_points(self, file: str, number: int, reached: int) -> set[str]:
        """`number` is a declaration's place in its file."""
        package, path = self._files[file]
        each = self._code.outlines[path].declarations[number]
        ran = list(slots_of(reached))
        named = ran if starts_at_the_top(each.digest, reached) else range(each.probes)
        inputs = set(self._code.closure(package.keys[path, each.first_probe]))
        inputs.update(*(self._of_block(file, number, probe) for probe in (OUTSIDE, *named)))
        for probe, name, how in self._written(file, number):
            if reached >> probe & 1:
                inputs.update([f"may write:{name}", *([f"assigns:{name}"] if how == "assigns" else [])])
        return inputs

    def _inputs_of_block(self, file: str, number: int, probe: int) -> set[str]:
        package, path = self._files[file]
        each = self._code.outlines[path].declarations[number]
        uses = each.head_uses if probe == OUTSIDE else each.block_uses[probe]
        return self._code.named_by(package, path, uses).union(self._unseen(path, each, uses))

    def _possible_writes(self, file: str, number: int) -> list[tuple[int, str, str]]:
        package, path = self._files[file]
        return list(self._code.written(package, path, self._code.outlines[path].declarations[number]))

    def _unseen(self, path: str, each: Declaration, uses: Iterable[str]) -> Iterator[str]:
        """What code with these names depends on that neither the probes nor Go's log show."""
        used = list(self._code.foreign(path, uses))
        if any(map(_STARTS_A_PROGRAM.fullmatch, used)):
            yield OPAQUE
        seeing = set(filter(_SEES_LINES.fullmatch, used))
        if "names a line" in each.traits or seeing - ({"runtime.Caller"} if "takes no line" in each.traits else set()):
            yield "sees lines"
        elif seeing:
            yield "sees files"
        if any(map(_WRITES_A_FILE.fullmatch, used)):
            yield _WRITES_FILES
        if any(name in COUNTS_ALLOCATIONS for name in used):
            yield "counts allocations"
        if "os.Environ" in used:
            yield "env:"

    def _opened(self, package: GoPackage) -> Iterator[tuple[str, list[str]]]:
        folder = self._module.packages[package.name]["Dir"]
        for running, line in _while_running(self._lines(package.name, "inputs"), "getenv scorecard "):
            action, _, subject = line.partition(" ")
            if action == "chdir":
                folder = subject
            elif action == "getenv":
                yield from ((test, [f"env:{subject}"]) for test in running)
            elif action in ("open", "stat"):
                keys = self._file_keys(action, os.path.join(folder, subject))
                yield from ((test, keys) for test in running)

    def _keys_of_file(self, action: str, file: str) -> list[str]:
        real = os.path.realpath(file)
        keys = [OPAQUE] if action == "open" and _is_program(real) else []  # Go logs its start as an opening.
        for each in {real, os.path.normpath(file)}:
            if Path(each).is_relative_to(self._root):
                path = "/".join(Path(each).relative_to(self._root).parts)
                kind = "list" if action == "open" and os.path.isdir(each) else "read"  # A stat tells the size.
                keys.append(f"{kind}:{path}")
                if kind == "read" and path not in self._code.job.tree and not os.path.isdir(each):
                    keys.append(f"{_SCRATCH}{path}")
            elif each.startswith(tempfile.gettempdir() + os.sep):
                keys.append(f"{_SCRATCH}{each}")
            elif action == "open" and not each.startswith((tempfile.gettempdir(), "/proc/", "/sys/", "/dev/")):
                keys.append(f"outside:{each}")
        return keys

    def _complete_session(self, package: GoPackage, session: Trace, *, has_exited: bool) -> None:
        code = self._code
        session.inputs = {key for key in session.inputs if not key.startswith(_SCRATCH)}
        session.inputs |= {f"setup:{package.folder}", *code.used_at_setup(package.name)}
        session.inputs |= {f"package:{name}" for name in self._module.modules(package.name)}
        if not has_exited and "TestMain" in package.declared:  # What it ran after the last test is not known.
            session.inputs |= code.reachable(f"code:{package.folder}#TestMain")
        ran = [found for key in session.points for found in code.declarations(key[5:])]
        session.inputs.update(self._unlogged(package, ran))

    def _unlogged(self, package: GoPackage, ran: list[tuple[str, Declaration]]) -> Iterator[str]:
        """Go's log starts with the first test, so what is read before that is guessed from what the code imports."""
        code = self._code
        files = (path for name in self._module.own_linked(package.name) for path in code.package(name).files)
        outlines = {path: code.outlines[path] for path in files}
        used = {name for path, each in ran for name in code.foreign(path, each.uses)}
        for path, found in outlines.items():
            for each in found.with_effects():
                used.update(code.foreign(path, each.head_uses))
                yield from self._unseen(path, each, each.head_uses)
        if not all(found.is_parsed for found in outlines.values()):
            yield OPAQUE
        if not all(map(_READS_NO_FILE.fullmatch, used)) or self._module.uses_c(package.name):
            yield ANY_DATA
            used.add("os.Getenv")
        if used & {"os.Getenv", "os.LookupEnv"}:
            yield from (f"env:{name}" for found in outlines.values() for name in found.variables)


def _instrumented(data: bytes, outline: Outline, name: str, *, race: bool) -> bytes:
    """The file with its probes. Every line keeps its number."""
    array = f"_sc{name}"
    probe = f"{array}hit(%d);" if race else f"{array}[%d]=1;"
    parts, at = [], 0
    for offset, edit in sorted(outline.edits, key=lambda edit: edit[0]):
        parts += [data[at:offset], (probe % edit if isinstance(edit, int) else edit).encode()]
        at = offset
    watches = "".join(f'_scWatch("{name}.{each}", &{each});' for each in outline.package_variables)
    ending = f'\nvar {array} [{outline.probes}]byte\nfunc init() {{ _scRegister("{name}", {array}[:]);{watches} }}\n'
    if race:
        ending += f"//go:norace\nfunc {array}hit(at int) {{ {array}[at] = 1 }}\n"
    return b"".join([*parts, data[at:], ending.encode()])


def _is_program(file: str) -> bool:
    """Data often has the mode of a program too."""
    try:
        if not (os.path.isfile(file) and os.access(file, os.X_OK)):
            return False
        with open(file, "rb") as opened:
            return opened.read(4).startswith(_PROGRAM_STARTS)
    except OSError:
        return True


@cache
def _boot(name: str) -> str:
    return (_BOOT / f"{name}.go.txt").read_text()


def _share_files(traces: list[Trace]) -> None:
    """A test that can write files may have written each that it opened. A temporary one matters if two tests did."""
    users = Counter(key for trace in traces for key in trace.inputs if key.startswith(_SCRATCH))
    private = {key for key, count in users.items() if count == 1 and os.path.isabs(key.removeprefix(_SCRATCH))}
    for trace in traces:
        trace.inputs -= private
        if _WRITES_FILES in trace.inputs:
            trace.inputs |= {key.replace("uses:", "writes:", 1) for key in trace.inputs & users.keys()}


def _while_running(lines: list[str], mark: str) -> Iterator[tuple[list[str], str]]:
    """Each line of a log that is no mark, with the tests that were running when it was written."""
    running: list[str] = []
    for line in lines:
        event, _, test = line.removeprefix(mark).partition(" ") if line.startswith(mark) else ("", "", "")
        if event == "begin":
            running = [*running, test]
        elif event == "end":
            running = [each for each in running if each != test]
        elif event != "exit":
            yield running or [_SESSION], line
