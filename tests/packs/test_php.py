import json
import subprocess

import pytest

from scorecard.formats import clover
from scorecard.packs.php import PACK
from scorecard.packs.php.imports import check as imports
from tests.imports.judging import judge
from tests.packs.built import answer, branches, places, rules, snapshot
from tests.support import need

MANIFEST = {"autoload": {"psr-4": {"Shop\\": "src/"}}}
FEE = """\
<?php
namespace Shop;

class Fee
{
    public static function of(int $total): int
    {
        return $total > 100 ? 0 : 5;
    }
}
"""
TEST = """\
<?php
use PHPUnit\\Framework\\TestCase;

class FeeTest extends TestCase
{
    public function testSmallOrdersPay(): void
    {
        $this->assertSame(5, \\Shop\\Fee::of(10));
    }
}
"""


@pytest.fixture
def shop(repo):
    need("phpunit")
    files = {"src/Fee.php": FEE, "tests/FeeTest.php": TEST, ".gitignore": "/vendor/\n"}
    repo.commit({"composer.json": json.dumps(MANIFEST), **files})
    subprocess.run([need("composer"), "dump-autoload", "-qn"], cwd=repo.root, check=True)
    return repo


def test_a_sound_project_passes_and_is_left_alone(shop):
    before = snapshot(shop.root)
    report = shop.analyze()
    assert (report.exit, report["pack"], report["tests"]["total"]) == (0, "php", 1)
    assert report["crap"]["worst"][0]["coverage"] == 1
    assert snapshot(shop.root) == before


def test_the_autoloader_loads_the_staged_file(shop):
    shop.stage({"src/Fee.php": FEE.replace(": 5", ": 6")})
    shop.write({"src/Fee.php": FEE})
    assert places(shop.analyze("--staged"), "test.failed") == [("tests/FeeTest.php", 8)]


def test_an_old_autoloader_does_not_save_a_broken_mapping(shop):
    before = snapshot(shop.root / "vendor")
    shop.stage({"composer.json": json.dumps(MANIFEST).replace("src/", "lib/")})
    assert shop.analyze("--staged", "--only", "tests").failed_gates == ["tests"]
    assert snapshot(shop.root / "vendor") == before


def test_a_syntax_error_is_located(shop):
    shop.stage({"src/Fee.php": FEE.replace("? 0", "? 0 0")})
    report = shop.analyze("--staged")
    assert places(report, "compile.error") == [("src/Fee.php", 8)]
    assert report.failed_gates == ["types", "tests"]


def test_a_new_untested_function_fails_crap(shop):
    body = branches("if ($n == #) { return #; }")
    shop.stage({"src/Rate.php": f"<?php\nnamespace Shop;\nclass Rate {{\nfunction of($n) {{\n{body}}}\n}}\n"})
    report = shop.analyze("--staged")
    assert (rules(report), report.new[0]["symbol"]) == ({"crap.over_threshold"}, "Rate::of")


def test_an_exit_in_the_code_under_test_is_no_pass(shop):
    shop.stage({"src/Fee.php": FEE.replace("return", "exit(0); return")})
    assert shop.analyze("--staged", "--only", "tests").exit == 2


def test_packages_that_are_not_installed_stop_the_run(repo):
    need("phpunit")
    repo.commit({"composer.json": '{"require": {"acme/log": "*"}}', "src/Fee.php": FEE, "tests/FeeTest.php": TEST})
    report = repo.analyze("--only", "tests")
    assert (report.exit, report.new[0]["suggested_action"]) == (2, "Run `composer install`.")


def test_only_new_phpstan_findings_fail(shop):
    """PHPStan comes only from Packagist. This script writes its JSON format, for each line with `undefined`."""
    script = """<?php
    if (!getenv('PAO_DISABLE')) exit('{"result": "passed"}');
    $files = [];
    foreach (glob(getcwd() . '/src/*.php') as $file) foreach (file($file) as $index => $line)
        if (preg_match('/undefined\\w+/', $line, $name)) $files[$file]['messages'][] =
            ['message' => "Function $name[0] not found.", 'line' => $index + 1, 'identifier' => 'function.notFound'];
    echo json_encode(['totals' => ['errors' => 0], 'files' => $files, 'errors' => []]);
    exit($files ? 1 : 0);"""
    shop.commit({"phpstan.neon": "parameters:\n  level: 5\n", "src/old.php": "<?php\nundefinedOld();\n"})
    assert shop.analyze("--only", "lint").exit == 2
    shop.write({"vendor/bin/phpstan": script})
    shop.stage({"src/old.php": "<?php\nundefinedNew();\nundefinedOld();\n"})
    assert places(shop.analyze("--staged", "--only", "lint"), "lint.failed") == [("src/old.php", 2)]


@pytest.mark.parametrize(
    ("files", "script", "expected"),
    [
        (
            {"phpstan.neon": "includes:\n\t- old.neon\n", "old.neon": ""},
            "",
            "--level=0 --configuration=phpstan.neon ./src",
        ),
        (
            {"phpstan.neon": "includes:\n  - qa/a.neon\n", "qa/a.neon": "parameters:\n  level: 5\n  paths: [../src]\n"},
            "",
            "--configuration=phpstan.neon",
        ),
        ({"qa/a.neon": ""}, "phpstan analyse -c ./qa/a.neon -l 7", "--level=7 --configuration=qa/a.neon ./src"),
        ({}, "php -l a.php && vendor/bin/phpstan --level=max && phpcs -c b", "--level=max ./src"),
    ],
)
def test_phpstan_always_gets_a_level(shop, files, script, expected):
    shop.write(files | {"composer.json": json.dumps(MANIFEST | {"scripts": {"stan": script}})})
    shop.write({"vendor/bin/phpstan": """<?php echo '{"totals":{},"files":[],"errors":[]}';"""})
    assert shop.analyze("--only", "lint")["runs"][-1]["command"].endswith(f"--memory-limit=-1 {expected}")


def test_clover_gives_each_line():
    lines = '<line num="3" type="stmt" count="2"/><line num="4" type="stmt" count="0"/>'
    report = f'<coverage><project><package><file name="/a/b.php">{lines}</file></package></project></coverage>'
    assert clover.parse(report.encode()) == {"/a/b.php": {3: True, 4: False}}


LOCK = {
    "packages": [
        {"name": "monolog/monolog", "autoload": {"psr-4": {"Monolog\\": "src"}}, "require": {"psr/log": "*"}},
        {"name": "psr/log", "autoload": {"psr-4": {"Psr\\Log\\": "src"}}},
    ],
    "packages-dev": [{"name": "phpunit/phpunit", "autoload": {"classmap": ["src/"]}}],
}


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("use Shop\\Fee as Charge, Monolog\\Logger, PHPUnit\\Framework\\TestCase;", []),
        ("use DateTime; use Random\\Randomizer; use function Shop\\Help\\format; use Shop\\Help;", []),
        ("// use Shop\\Gone;\nclass A { use Some\\Quality; }", []),
        ("use Shop\\{Fee, Gone};", ["Shop\\Gone:2 missing"]),
        ("use Psr\\Log\\LoggerInterface;", ["Psr\\Log\\LoggerInterface:2 undeclared"]),
        ("use Composer\\InstalledVersions; use JetBrains\\PhpStorm\\Pure;", []),
        ("namespace Shop; use function Shop\\all; $a = 'src/*'; function all() {} /** */", []),
        ("use Acme\\Magic;", ["Acme\\Magic:2 unresolved"]),
        ("use Acme\\Magic; if (class_exists(Magic::class)) {}", []),
    ],
)
def test_imports(repo, statement, expected):
    manifest = MANIFEST | {"require": {"monolog/monolog": "*"}, "require-dev": {"phpunit/phpunit": "*"}}
    files = {"composer.json": json.dumps(manifest), "composer.lock": json.dumps(LOCK), "src/Fee.php": FEE}
    files |= {"src/help.php": "<?php namespace Shop\\Help; function format() {}", "app.php": f"<?php\n{statement}"}
    assert judge(repo, imports, files) == expected


def test_the_parts_inputs_and_tools_of_a_project(repo):
    manifest = {"repositories": [{"type": "path", "url": "../libs/*"}], "require-dev": {"pestphp/pest": "*"}}
    files = {"composer.json": json.dumps(manifest), "phpunit.xml": "<directory>./packages/*/tests</directory>"}
    files |= {"packages/a/tests/ATest.php": "", "tool/tests/BTest.php": ""}
    repo.write({f"app/{name}": text for name, text in files.items()})
    assert [answer(repo, PACK, "includes", "app/", f"app/{name}/") for name in ("packages/a", "tool")] == [True, False]
    assert answer(repo, PACK, "inputs", "app/") == ["libs/"]
    assert answer(repo, PACK, "tools", "app/")[-1].name == "vendor/bin/pest"


def test_a_vendor_folder_outside_the_repository_is_left_alone(shop, tmp_path_factory):
    outside = tmp_path_factory.mktemp("vendor")
    shop.write({"composer.json": json.dumps(MANIFEST | {"config": {"vendor-dir": str(outside)}})})
    report = shop.analyze("--only", "tests")
    assert (report.exit, list(outside.iterdir())) == (2, [])
    assert "vendor-dir" in report["findings"][0]["message"]
