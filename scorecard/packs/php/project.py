"""A Composer project: its manifest, its programs, and a copy of it whose autoloader loads the judged files."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace

from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.base.paths import join, subfolder
from scorecard.base.shapes import Table, dig, strings, table
from scorecard.git.layout import Layout
from scorecard.job import Job, learned
from scorecard.job.checkout.build import BuildCopy
from scorecard.job.pack import Tool
from scorecard.job.runner import crashed

PHP = Tool("php", "Install PHP: `apt install php-cli php-xml php-mbstring` or `brew install php`.")
COMPOSER = Tool("composer", "Install Composer: `apt install composer` or `brew install composer`.")
PCOV = Tool(
    "pcov",
    "Install pcov: `apt install php-pcov` or `pecl install pcov`.",
    probe=("php", "-r", "exit(extension_loaded('pcov') || extension_loaded('xdebug') ? 0 : 1);"),
)
PHPUNIT_CONFIGS = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")
PHPSTAN_CONFIGS = ("phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon")
PLAIN_OUTPUT = {"PAO_DISABLE": "1"}  # Under a coding agent, laravel/pao replaces the output of both tools with its own.

# Compiled containers, routes and views name the user's files by their full paths.
_CACHES = re.compile(r"(?:^|/)(?:(?:var|bootstrap|tmp)/cache|var/logs?|storage/(?:framework|logs))/|\.cache$")


def manifest(job: Job) -> Table:
    return Layout(job.tree).parsed(f"{job.prefix}composer.json")


def vendor(job: Job) -> str:
    return subfolder(
        job.prefix, next(filter(str.isprintable, strings(manifest(job), "config", "vendor-dir")), "vendor")
    )


def required(settings: Table, *sections: str) -> list[str]:
    """The packages, without PHP itself and its extensions."""
    return [name.lower() for section in sections for name in table(settings, section) if "/" in name]


def autoloaded(settings: Table) -> list[str]:
    return [path for section in ("autoload", "autoload-dev") for path in strings(settings, section, "*", "*", "*")]


def config_file(job: Job, names: tuple[str, ...]) -> str | None:
    return next((job.prefix + name for name in names if job.prefix + name in job.tree), None)


def program(job: Job, name: str) -> str | None:
    """The project's own, as a path from the repository's root; else the machine's, as a full path."""
    folder = next((subfolder(job.prefix, each) for each in strings(manifest(job), "config", "bin-dir")), None)
    own = (folder or f"{vendor(job)}bin/") + name
    if (job.change.root / own).is_file():
        return own
    return shutil.which(name, path=job.runner.env["PATH"]) or (name if job.runner.has(name) else None)


def command(job: Job, program: str, *settings: str) -> list[str]:
    """How to start what `program()` found, in the project's folder."""
    if "/" not in program and not os.path.isabs(program):
        return [program]  # Only the tools image has it.
    path = program if os.path.isabs(program) else os.path.relpath(program, job.prefix or ".")
    return ["php", *(word for setting in settings for word in ("-d", setting)), path]


def test_runner(job: Job) -> str:
    return "pest" if "pestphp/pest" in required(manifest(job), "require", "require-dev") else "phpunit"


def install_hint(job: Job, package: str) -> str:
    declared = package in required(manifest(job), "require", "require-dev")
    return "Run `composer install`." if declared else f"Run `composer require --dev {package}`."


def test_files(job: Job) -> list[str]:
    return [path for path in job.sources((".php", ".phpt"), everything=True) if job.scope.is_test(path)]


def uses_phpstan(job: Job) -> bool:
    is_declared = "phpstan/phpstan" in required(manifest(job), "require-dev")
    return bool(is_declared or config_file(job, PHPSTAN_CONFIGS) or learned.checks(job, "phpstan"))


def tools(job: Job) -> Iterator[Tool]:
    yield PHP
    yield COMPOSER._replace(required=False)
    wanted = {"phpstan": "phpstan/phpstan"} if uses_phpstan(job) else {}
    if test_files(job):
        wanted[test_runner(job)] = {"pest": "pestphp/pest", "phpunit": "phpunit/phpunit"}[test_runner(job)]
        yield PCOV
    for name, package in wanted.items():
        place = (program(job, name) or f"vendor/bin/{name}").removeprefix(job.prefix)
        yield Tool(place, install_hint(job, package), required=name != "phpstan" or not learned.hook_for(job, name))


def includes(job: Job, folder: str) -> bool:
    """A package of a monorepo whose tests the root runs, or that has none."""
    layout, relative = Layout(job.tree), folder.removeprefix(job.prefix)
    suites = re.findall(r"<directory[^>]*>\s*(?:\./)?([^<]+)", layout.text(config_file(job, PHPUNIT_CONFIGS) or ""))
    parts = relative.split("/")[:-1]
    run_by_root = any(
        len(written) > len(parts) and all(name in ("*", part) for name, part in zip(written, parts, strict=False))
        for written in (suite.split("/") for suite in suites if "test" in suite.lower())
    )
    return run_by_root or not any(path.startswith(folder) and job.scope.is_test(path) for path in job.tree)


def inputs(job: Job) -> Iterator[str]:
    settings = manifest(job)
    linked = [each for each in dig(settings, "repositories", "*") if "path" in strings(each, "type")]
    for relative in (*autoloaded(settings), *(url for each in linked for url in strings(each, "url"))):
        path = join(job.prefix, relative)
        yield path if path in job.tree else subfolder(job.prefix, relative.partition("*")[0])


def prepared(job: Job) -> Job:
    """vendor/ is copied, not linked: PHP resolves a link, and the autoloader would load the user's files."""
    if vendor(job).startswith(("/", "../")) or os.path.splitdrive(vendor(job))[0]:
        raise ScError("composer.json has a vendor-dir outside the repository", "Move it inside, or set commands.tests.")
    lent = "" if f"{vendor(job)}autoload.php" in job.tree else vendor(job)
    copy = BuildCopy(job, lambda path: bool(_CACHES.search(path)), always_copied=lent)
    settings, inside = manifest(job), replace(job, side=copy)
    installed = (job.change.root / vendor(job) / "autoload.php").is_file()
    if not installed and (needed := required(settings, "require")):
        raise ScError(f"{needed[0]} is not installed: there is no {vendor(job)}autoload.php", "Run `composer install`.")
    copy.update(keep=lambda _: False)
    if settings and not (installed and _autoloader_fits(inside, settings)):
        argv = "composer", "dump-autoload", "--dev", "--no-scripts", "--no-interaction", "--quiet"
        env = {"COMPOSER_DISABLE_NETWORK": "1", "COMPOSER_ROOT_VERSION": "dev-main"}
        if (done := inside.run(Step("tests", argv, env, COMPOSER.install))).exit_code:
            raise crashed(done, "Run `composer dump-autoload` yourself, and mend what stops it.")
    return inside


def _autoloader_fits(job: Job, settings: Table) -> bool:
    """Whether the user's autoloader says just what the judged composer.json does, and lists no class of the project."""
    if any(dig(settings, section, kind) for section in ("autoload", "autoload-dev") for kind in ("classmap", "psr-0")):
        return False
    wanted = {
        (prefix, join("", path))
        for section in ("autoload", "autoload-dev")
        for prefix, paths in {
            **table(settings, section, "psr-4"),
            "files": dig(settings, section, "files", "*"),
        }.items()
        for path in strings(paths, "*")
    }
    dumped = set()
    for kind in ("psr4", "files", "classmap", "namespaces"):
        file = job.side.checkout() / vendor(job) / "composer" / f"autoload_{kind}.php"
        text = file.read_text("utf-8", "replace") if file.is_file() else ""
        for key, places in re.findall(r"^ +'(.*?)' => (.*\$baseDir.*)", text, re.M):
            name = key.replace("\\\\", "\\") if kind == "psr4" else kind
            dumped |= {(name, join("", path)) for path in re.findall(r"\$baseDir \. '/(.*?)'", places)}
    return dumped == wanted
