import os

import pytest

from scorecard.packs.bash import coverage
from tests.packs.built import places, rules
from tests.projects.opening import judged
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


def test_shellcheck_gets_the_project_s_own_flags_and_targets(shop):
    shop.commit({"Makefile": "lint:\n\tshellcheck -S warning scripts/*.sh\n"})
    shop.stage({"scripts/new.sh": '#!/bin/sh\nrm $1\ncd "$2"\n', "lib/other.sh": '#!/bin/sh\ncd "$2"\n'})
    assert places(shop.analyze("--staged", "--only", "lint"), "lint.failed") == [("scripts/new.sh", 3)]


def test_a_bash_too_old_to_trace_stops_the_run_and_scores_nothing(shop, monkeypatch):
    monkeypatch.setattr(coverage, "_OLDEST", 9900)
    shop.stage({"scripts/fee.sh": FEE + RISKY})
    report = judged(shop, staged=True, only="tests,crap")
    assert (report.exit, rules(report)) == (2, {"engine.unavailable"})
    assert "needs Bash 4.1" in report.new[0]["message"]


def test_a_suite_that_cannot_be_loaded_does_not_pass(shop):
    shop.stage({"test/fee.bats": "load missing\n" + SUITE})
    assert shop.analyze("--staged", "--only", "tests").exit != 0


def test_kcov_gives_the_coverage_when_it_is_there(shop, tmp_path):
    """Debian has no kcov. This one writes a Cobertura report in which all of `risky` ran."""
    lines = "".join(f'<line number="{number}" hits="1"/>' for number in range(10, 40))
    sample = f"""<coverage><sources><source>$PWD/scripts/</source></sources><packages><package><classes>
    <class filename="fee.sh"><lines>{lines}</lines></class></classes></package></packages></coverage>"""
    (tmp_path / "kcov").write_text(f'#!/bin/sh\nmkdir "$3/bats"\ncat >"$3/bats/cobertura.xml" <<END\n{sample}\nEND\n')
    (tmp_path / "kcov").chmod(0o755)
    shop.stage({"scripts/fee.sh": FEE + RISKY})
    report = shop.analyze("--staged", env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"})
    assert (report.exit, report["crap"]["worst"][0]["coverage"]) == (0, 1)


def test_a_program_without_a_suffix_is_scored(repo):
    need("bats"), need("shellcheck")
    suite = '@test "pays" {\n  [ "$("$BATS_TEST_DIRNAME/../bin/fee" 10)" = 5 ]\n}\n'
    repo.write({"bin/fee": FEE + 'fee "$1"\n', "test/fee.bats": suite})
    (repo.root / "bin/fee").chmod(0o755)
    repo.git("add", ".")
    repo.commit()
    repo.stage({"bin/fee": FEE + RISKY + 'fee "$1"\n'})
    assert places(repo.analyze("--staged"), "crap.over_threshold") == [("bin/fee", 9)]
