"""Running a project's commands on one clock."""

import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard.base import process_tree, processes
from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Run, Step
from scorecard.job import environ, output
from scorecard.secrets import local

if TYPE_CHECKING:
    from scorecard.job.image import Image
    from scorecard.job.superseded import Superseded

_SHOWN_WORDS = 23
_LONG_GRACE_SECONDS = 60
_FILE_CLOCK_LAG_NS = 20 * 10**6


class Runner:
    """Starts commands, ends them at the deadline, and lists them for the report.

    Checks run in threads that take turns: one computes while the others wait for their commands. Python could
    not run them in parallel anyway, and so the first check starts its command without competing for the GIL.
    """

    def __init__(self, budget_seconds: float, image: str = "", root: Path | None = None) -> None:
        self.budget_seconds = budget_seconds
        self.deadline = time.monotonic() + budget_seconds
        self.env = environ.for_children()
        self.image: Image | None = None
        if image:
            from scorecard.job import image as images

            self.image = images.Image(image, root or Path.cwd(), self.env)
        self.runs: list[Run] = []
        self.echo: Callable[[str], None] | None = None  # Is given the output of test commands as it comes.
        # Starts each command. `sc test` replaces it to lend its terminal, and `sc watch` to use a warm process.
        self.spawn: Callable[..., subprocess.Popen[bytes]] = processes.spawn
        # Is given a linter's or formatter's name, and for each judged file that it has read, whether it has a fix.
        self.on_linted: Callable[[str, dict[str, bool]], None] | None = None
        self.superseded: Superseded | None = None
        self.turn = threading.Lock()
        self.stopping = threading.Lock()
        self._root = root
        self._running: set[Process] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def has(self, program: str) -> bool:
        """Whether a program can be started, on the host or in the image."""
        return bool(shutil.which(program, path=self.env["PATH"]) or (self.image and self.image.has(program)))

    def start(self, step: Step, folder: Path, *, listed: bool = True, in_image: bool = False) -> "Process":
        local.env_files()
        env = self._environment(step, folder)
        is_path = os.path.dirname(step.argv[0])
        program = _in_folder(folder / step.argv[0]) if is_path else shutil.which(step.argv[0], path=env["PATH"])
        argv, container = [str(program), *step.argv[1:]], ""
        if self.image and (in_image or (program is None and not is_path)):
            self.image.require(_shown(step) if in_image else step.argv[0])
            if self.image.has(step.argv[0]):
                program = container = f"scorecard-{os.urandom(6).hex()}"
                argv = self.image.command(step, folder, container)
        if program is None:
            raise ScError(f"{step.argv[0]} is not installed", step.install)
        self.require_time(_shown(step))
        process = Process(self, step, argv, folder, env, listed)
        process.container = container
        self._running.add(process)
        if self._closed.is_set():
            self._stop([process], grace=0)
        return process

    def _environment(self, step: Step, folder: Path) -> dict[str, str]:
        env = self.env | dict(step.env)
        if self._root and not folder.is_relative_to(self._root):
            from scorecard.job.checkout.neighbours import root_of

            if copy := root_of(folder, self._root):
                inherited = {name: env[name] for name in self.env if name not in step.env or name == "PATH"}
                env |= environ.in_copy(inherited, folder, self._root, copy)
        if os.name == "nt" and step.engine != "tests":  # Tools in Python would print paths in the ANSI code page.
            env["PYTHONIOENCODING"] = "utf-8"
        return env | {"PWD": str(folder)}

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Let another check compute."""
        self.turn.release()
        try:
            yield
        finally:
            self.turn.acquire()

    def require_time(self, purpose: str = "the comparison with the base") -> None:
        if self._closed.is_set() or time.monotonic() >= self.deadline:
            raise self.timeout(f"no time was left for {purpose}")

    def timeout(self, message: str) -> ScError:
        return ScError(message, f"Find what hangs, or raise --budget-seconds (now {self.budget_seconds:g}).")

    def active(self) -> list[str]:
        return sorted({process.step.engine for process in list(self._running)})

    def finished(self, process: "Process") -> None:
        self._running.discard(process)

    def supersede(self, why: "Superseded") -> None:
        """End the run as if its time were up, so that it keeps what it has learned."""
        self.superseded, self.deadline = why, time.monotonic()
        self.close()

    def close(self) -> None:
        """End every command, and start no more. Any thread may call it, to cancel a run."""
        self._closed.set()
        is_watched = isinstance(sys.exception(), KeyboardInterrupt) and os.isatty(2)  # A second Ctrl-C ends the wait.
        self._stop(list(self._running), _LONG_GRACE_SECONDS if is_watched else process_tree.GRACE_SECONDS)

    def _stop(self, running: list["Process"], grace: float = process_tree.GRACE_SECONDS) -> None:
        """Each command is interrupted once: a second interrupt would cut its teardown short."""
        with self.stopping:
            fresh = [process for process in running if not process.is_stopped and process.child.returncode is None]
            for process in fresh:
                process.is_stopped, process.undisturbed_ns = True, time.time_ns() - _FILE_CLOCK_LAG_NS
            try:
                processes.interrupt((process.child for process in fresh), grace)
            finally:
                for process in fresh:
                    if process.container and self.image:
                        self.image.stop(process.container)

    def _watch(self) -> None:
        while not self._closed.wait(0.1):
            for process in list(self._running) if hasattr(os, "pread") else ():
                with suppress(OSError):  # The reader may be gone. The command's own thread will find that too.
                    process.echo()
            if time.monotonic() >= self.deadline:
                self._stop(list(self._running))
            elif flooding := [process for process in list(self._running) if process.output.floods()]:
                self._stop(flooding, grace=1)  # It fills the disk meanwhile.


class CutShortError(ScError):
    """A command was ended, by the budget or by a newer save. What it did before `until_ns` was not disturbed."""

    def __init__(self, error: ScError, done: Completed, until_ns: int) -> None:
        super().__init__(error.message, error.fix)
        self.done, self.until_ns = done, until_ns


class Process:
    def __init__(
        self, runner: Runner, step: Step, argv: list[str], folder: Path, env: dict[str, str], listed: bool
    ) -> None:
        self.step = step
        self.container = ""  # Its name, when it runs in the image.
        self._runner = runner
        self._listed = listed
        self.is_stopped = False
        self.undisturbed_ns: int | None = None  # What it wrote with an earlier time came before its interrupt.
        self._started = self._ended = time.monotonic()
        self.output = output.Output(is_log=step.is_log)
        out, err = self.output.files
        try:
            self.child = runner.spawn(argv, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=out, stderr=err)
        except (OSError, ValueError) as error:
            self.output.close()
            fix = step.install if isinstance(error, OSError) else "Correct its arguments."
            raise ScError(f"{step.argv[0]} cannot be started: {getattr(error, 'strerror', error)}", fix) from None

    def finish(self, stdin: bytes = b"", *, alone: bool = False) -> Completed:
        """Give the command its input, and wait for its end. `alone` keeps the other checks waiting too."""
        with nullcontext() if alone else self._runner.waiting():
            self.child.communicate(stdin)
            self._ended = time.monotonic()
        self._leave()
        with closing(self.output):
            self.echo(has_ended=True)
            return self._completed()

    def echo(self, *, has_ended: bool = False) -> None:
        if (show := self._runner.echo) and self._listed and self.step.engine == "tests":
            self.output.pass_on(lambda text: show(self.step.readable(text)), has_ended=has_ended)

    def _completed(self) -> Completed:
        flooded = self.output.floods()
        done = Completed(_shown(self.step), self.child.returncode, *(("", "") if flooded else self.output.texts()))
        seconds = self._ended - self._started
        if self._listed:
            budget = round((self._runner.deadline - self._started) * 1000)
            code = None if self.is_stopped else done.exit_code
            self._runner.runs.append(Run(self.step.engine, done.command, code, round(seconds * 1000), budget))
        if flooded:
            raise ScError(f"{done.command} printed more than {output.MAX_BYTES >> 20} MiB", "Make it print less.")
        if self.is_stopped:
            error = self._runner.timeout(f"{done.command} was ended after {seconds:.1f} s{last_lines(done)}")
            superseded = self._runner.superseded
            raise CutShortError(error, done, superseded.since_ns if superseded else self.undisturbed_ns or 0)
        self.output.require_room(done.command)
        return done

    def cancel(self) -> None:
        """End a command that was started ahead of need, and has not been given its input."""
        self.kill()
        self._leave()
        self.output.close()
        if self.child.stdin:
            self.child.stdin.close()

    def kill(self) -> None:
        """With no grace, for a command that has nothing of the user's to put back."""
        if self.child.returncode is None:
            self.is_stopped = True
            if self.container and self._runner.image:
                self._runner.image.stop(self.container)
            processes.end(self.child)

    def _leave(self) -> None:
        # A shell or npm exits at once when interrupted, while the tests below it still need their grace.
        with self._runner.stopping if self.is_stopped else nullcontext():
            processes.end(self.child)
        self._runner.finished(self)


def last_lines(done: Completed, count: int = 8) -> str:
    """The end of a command's output, to follow a message."""
    lines = [line[:300] for line in (done.stderr.strip() or done.stdout.strip())[-8000:].splitlines() if line.strip()]
    return "".join(f"\n{line}" for line in lines[-count:])


def crashed(done: Completed, fix: str = "Run the command yourself, and mend what stops it.") -> ScError:
    """For a command whose exit status or output shows that it gave no verdict."""
    return ScError(f"{done.command} stopped with exit status {done.exit_code}{last_lines(done)}", fix)


def _in_folder(program: Path) -> str | None:
    """On Windows, `which` adds .exe or .cmd only to a bare name before Python 3.12."""
    names = (f"{program}{suffix}" for suffix in ((".exe", ".cmd", ".bat", "") if os.name == "nt" else ("",)))
    return next(filter(None, map(shutil.which, names)), None)


def _shown(step: Step) -> str:
    """The command as it ran. Only a long list of files at its end is cut, and the folder of an installed program."""
    program, *words = step.argv
    last_option = max((number for number, word in enumerate(words, 1) if word.startswith("-")), default=0)
    kept = words[: max(_SHOWN_WORDS, last_option + 1)]
    more = f" (and {len(words) - len(kept)} more arguments)" if len(words) > len(kept) else ""
    return shlex.join([os.path.basename(program) if os.path.isabs(program) else program, *kept]) + more
