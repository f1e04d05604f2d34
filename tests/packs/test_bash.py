import pytest

from tests.packs.built import places, rules
from tests.support import need

FEE = """\
#!/usr/bin/env bash
fee() {
  if [ "$1" -gt 100 ]; then
    echo 0
  else
    echo 5
  fi
}
"""
SUITE = """\
setup() { source "$BATS_TEST_DIRNAME/../scripts/fee.sh"; }

@test "small orders pay (a fee)" {
  run fee 10
  [ "$output" = 5 ]
}
"""
RISKY = "risky() {\n" + "".join(f'  if [ "$1" = {n} ]; then\n    echo {n}\n  fi\n' for n in range(10)) + "}\n"


@pytest.fixture
def shop(repo):
    need("bats"), need("shellcheck")
    repo.commit({"scripts/fee.sh": FEE, "test/fee.bats": SUITE})
    return repo


def test_a_sound_project_passes(shop):
    report = shop.analyze()
    assert (report.exit, report["pack"], report["tests"]["total"]) == (0, "bash", 1)
    assert all(gate["pass"] for gate in report["gates"])


def test_a_staged_edit_breaks_an_unchanged_test(shop):
    shop.stage({"scripts/fee.sh": FEE.replace("echo 5", "echo 6")})
    shop.write({"scripts/fee.sh": FEE})
    report = shop.analyze("--staged")
    assert places(report, "test.failed") == [("test/fee.bats", 5)]


def test_a_syntax_error_is_located_in_a_script_without_a_suffix(shop):
    shop.stage({"bin/deploy": "#!/bin/bash\necho\nif true; then\nfi\n", "bin/other": "#!/usr/bin/env python3\nif (\n"})
    assert places(shop.analyze("--staged", "--only", "types"), "compile.error") == [("bin/deploy", 4)]


def test_a_new_function_fails_crap_until_it_is_tested(shop):
    shop.stage({"scripts/fee.sh": FEE + RISKY})
    assert rules(shop.analyze("--staged")) == {"crap.over_threshold"}
    shop.stage({"test/fee.bats": SUITE + '@test "all" {\n  for n in 0 1 2 3 4 5 6 7 8 9; do risky $n; done\n}\n'})
    assert shop.analyze("--staged").exit == 0


def test_only_new_shellcheck_findings_fail(shop):
    shop.commit({"scripts/old.sh": "#!/bin/sh\nrm $1\n"})
    shop.stage({"scripts/old.sh": "#!/bin/sh\ncat $2\n\nrm $1\n"})
    assert places(shop.analyze("--staged", "--only", "lint"), "lint.failed") == [("scripts/old.sh", 2)]


def test_a_suite_that_cannot_be_loaded_does_not_pass(shop):
    shop.stage({"test/fee.bats": "load missing\n" + SUITE})
    assert shop.analyze("--staged", "--only", "tests").exit != 0
