"""From a save to the verdict of `sc watch`, and what the watcher uses while idle and over many saves.

    python -m bench.watch CHECKOUT FILE OLD NEW [--only GATES] [--saves N] [--rival vitest]

CHECKOUT is a clean git repository with its dependencies installed. Each save puts NEW in the place of OLD in FILE, with
the save's number for `{n}`, so that no content was judged before. The first two saves, which warm up, are not counted.
With `--endure`, each save follows the verdict before it at once, and memory and cache are shown as they go.
"""

import argparse
import statistics
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.timing import borrowed, git, heading, row
from bench.watching import running, watching

_WARM_UPS = 2


def saver(args):
    file, numbers = args.checkout / args.file, count(int(time.time()) % 100_000 * 1000)
    git(args.checkout, "checkout", "--", args.file)
    text = file.read_text()
    if args.old not in text:
        raise SystemExit(f"{args.file} does not hold {args.old!r}")
    return lambda: file.write_text(text.replace(args.old, args.new.replace("{n}", str(next(numbers))), 1))


def timed_saves(program, save, wait, number: int) -> list[str]:
    """The median and the worst wall time, and the median CPU time until the verdict."""
    samples = []
    for _ in range(_WARM_UPS + number):
        program.rest()
        cpu, started = program.cpu(), time.perf_counter()
        save()
        said = wait()
        samples.append((time.perf_counter() - started, program.cpu() - cpu))
    seconds, cpus = zip(*samples[_WARM_UPS:], strict=True)
    figures = statistics.median(seconds), max(seconds), statistics.median(cpus), samples[0][0]
    return [said, *(f"{figure:.2f}" for figure in figures)]


def idle(program, seconds: float) -> str:
    program.rest()
    before = program.cpu()
    time.sleep(seconds)
    return f"{100 * (program.cpu() - before) / seconds:.1f}%" if seconds else ""


def ours(args, flags) -> None:
    with watching(args.checkout, *flags) as watch:

        def verdict() -> str:
            report = watch.report()
            assert report["analysis"] == "complete", report["findings"]
            return f"{report['verdict']}, {report['tests']['selected']} of {report['tests']['total']} tests"

        verdict()
        cells = timed_saves(watch, saver(args), verdict, args.saves)
        print(row(args.checkout.name, " ".join(["sc watch", *flags]), *cells, idle(watch, args.idle)), flush=True)


def vitest(args) -> None:
    with running(args.checkout, "vitest", "--watch", "--no-color") as rival:

        def summary() -> str:
            tests = ""
            while "for file changes" not in (line := rival.line()):
                tests = " ".join(line.split()[1:]) if line.split()[:1] == ["Tests"] else tests
            return tests

        summary()
        cells = timed_saves(rival, saver(args), summary, args.saves)
        print(row(args.checkout.name, "vitest --watch", *cells, idle(rival, args.idle)), flush=True)


def endure(args, flags) -> None:
    columns = "Processes", "Their memory, MB", "Open files", "Files in .sc", "kB", "Temporary files", "kB"
    print(heading("Saves", *columns, texts=0))
    save = saver(args)
    with TemporaryDirectory() as scratch, watching(args.checkout, *flags, TMPDIR=scratch) as watch:
        watch.report()
        for number in range(1, args.saves + 1):
            save()
            assert (report := watch.report())["verdict"] == "pass", report["findings"]
            if number == 10 or number % (args.saves // 4) == 0:
                watch.rest()
                held = len(watch.pids()), f"{watch.megabytes():.1f}", watch.open_files()
                print(row(number, *held, *stored(args.checkout / ".sc"), *stored(Path(scratch))), flush=True)


def stored(folder: Path) -> tuple[int, int]:
    """How many files a folder holds, and their kilobytes."""
    sizes = [file.stat().st_size for file in folder.rglob("*") if file.is_file()]
    return len(sizes), sum(sizes) // 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=lambda text: Path(text).resolve())
    for name in ("file", "old", "new"):
        parser.add_argument(name)
    parser.add_argument("--only", metavar="GATES")
    parser.add_argument("--saves", type=int, default=10)
    parser.add_argument("--idle", type=float, default=0, metavar="SECONDS", help="then measure the idle CPU this long")
    parser.add_argument("--rival", choices=["vitest"])
    parser.add_argument("--endure", action="store_true")
    args = parser.parse_args()
    flags = ["--only", args.only] if args.only else []
    with borrowed(args.checkout):
        if args.endure:
            endure(args, flags)
            return
        print(heading("Project", "Command", "Verdict", "Median, s", "Worst", "CPU", "First save", "Idle CPU", texts=3))
        ours(args, flags)
        if args.rival:
            vitest(args)


if __name__ == "__main__":
    main()
