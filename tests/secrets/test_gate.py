import json
import shutil

import pytest

from tests.secrets.samples import fill, pem, token

ONLY = ("--only", "secrets")


def places(findings):
    return [(finding["file"], finding["span"] and finding["span"]["start_line"]) for finding in findings]


def test_no_place_hides_a_secret_and_no_value_is_shown(repo):
    deep = "vendor/.hidden/" + "d/" * 40 + "a"
    files = {deep: token(1), "big.bin": b"\0\xff" * (1 << 20) + token(2).encode(), "MZ.txt": f"MZ {token(3)}"}
    files |= {"many/y": token(4)}  # With its neighbour, one for each process.
    repo.commit({**files, ".gitattributes": "* -diff\n", **{f"many/{n}": "x" for n in range(2000)}, "many/z": token(4)})
    report = repo.analyze(*ONLY)
    assert (report.exit, {finding["file"] for finding in report.new}) == (1, set(files))
    assert [place["file"] for place in report.new[2]["evidence"]["places"]] == ["many/y", "many/z"]
    assert not any(token(n)[4:12] in json.dumps(report) for n in range(1, 5))


def test_outside_a_repository_hidden_and_built_folders_are_scanned(repo):
    shutil.rmtree(repo.root / ".git")
    leaks = [".aws/credentials", "dist/a.js", "src/bin/a.rs"]
    repo.write({name: token(name) for name in (*leaks, "node_modules/a/a.js", "env/pyvenv.cfg", "ignored/a")})
    repo.write({".gitignore": "ignored/\n"})
    assert places(repo.analyze(*ONLY).new) == [(name, 1) for name in leaks]


def test_links_executables_and_excluded_paths_do_not_fail(repo, tmp_path):
    (tmp_path / "outside").write_text(token())
    (repo.root / "link").symlink_to(tmp_path / "outside")
    config = '[scope]\nexclude = ["keys/**"]\n'
    repo.commit({"tool": b"\x7fELF\2\1\1\0 " + token().encode(), "keys/a": token(), "analyzer.toml": config})
    report = repo.analyze(*ONLY)
    assert (report.exit, [finding["rule"] for finding in report.new]) == (0, ["secrets.skipped_object"])


def test_a_scan_of_nothing_fails_but_an_empty_change_passes(repo):
    repo.commit({"a": "x", "analyzer.toml": '[scope]\nexclude = ["a", "analyzer.toml"]\n'})
    assert [finding["rule"] for finding in repo.analyze(*ONLY).new] == ["secrets.empty_scope"]
    assert repo.analyze(*ONLY, "--staged").exit == 0


def test_an_unreadable_file_fails(repo):
    from scorecard.checks import secrets
    from scorecard.git.tree import FILE, Tree

    (repo.root / "a").mkdir()  # Root can read any file, but nobody can read a folder as one.
    (scanned,) = secrets._scan_all(Tree({"a": (FILE, "")}, folder=repo.root), ["a"], ())
    assert scanned.problem.rule == "secrets.unreadable"


def test_only_a_new_value_or_a_new_copy_is_new(repo):
    text = "".join(f"line {n}\n" for n in range(30))
    repo.commit({"old": f"{text}{token(1)}\n", "edited": f"{token(2)}\n{token(3)}\n", "key": fill(pem())})
    repo.stage({"old": None, "moved": f"\n{text}{token(1)}\n", "edited": f"{token(4)}\n{token(3)}\n{token(3)}\n"})
    repo.stage({"key": fill(pem()).replace("\n", "\r\n")})
    repo.write({"edited": "the index is what counts"})
    report = repo.analyze(*ONLY, "--staged")
    assert (places(report.new), len(report["findings"])) == ([("edited", 1), ("edited", 3)], 5)


def test_a_secret_that_only_a_commit_of_the_range_holds_fails_once(repo):
    base = repo.commit({"a": f"{token(1)}\n"})
    added = repo.commit({"a": f"{token(1)}\n{token(2)}\n", "b": token(3), "c": token(4)})
    repo.commit({"a": f"{token(1)}\n\n{token(2)}\n"})
    repo.commit({"a": "", "c": f"{token(4)} # sc:allow"})
    report = repo.analyze(*ONLY, "--diff", base)
    assert (report.exit, places(report.new)) == (1, [("a", 2), ("b", 1)])
    assert added[:12] in report.new[0]["message"]
    repo.write({"analyzer.toml": f"[secrets]\nallow = {json.dumps([row['fingerprint'] for row in report.new])}\n"})
    assert repo.analyze(*ONLY, "--diff", base).exit == 0


def test_a_fingerprint_allows_one_value_wherever_it_moves(repo):
    first, second = fill("password=«a14»\n", 1), fill("password=«a14»\n", 2)
    repo.commit({"app/.env": first})
    (finding,) = repo.analyze("app", *ONLY).new
    config = f'[secrets]\nallow = ["{finding["fingerprint"]}"]\n'
    repo.write({"app/analyzer.toml": config, "app/.env": f"{second}{first}{token()} # sc:allow\n"})
    report = repo.analyze("app", *ONLY)
    assert places(report.new) == [(".env", 1)]
    assert report["metrics"]["silenced"] == 2


COPIES = {"a.json": f'["{token()}"]\n', "b.py": f'x = "{token()}"\ny = "{token()}"\n'}


def test_a_value_is_reported_once_with_its_places(repo):
    repo.commit(COPIES | {"c.py": f'x = "{token(1)}"\n', "d.py": fill(pem("# {}\n"))})
    shared, in_code, key = repo.analyze(*ONLY).new
    assert [(place["file"], place["line"]) for place in shared["evidence"]["places"]] == [
        ("a.json", 1),
        ("b.py", 1),
        ("b.py", 2),
    ]
    assert "also at b.py:1, b.py:2." in shared["suggested_action"]
    assert ["sc:allow" in each["suggested_action"] for each in (shared, in_code, key)] == [False, True, False]
    assert f'"{shared["evidence"]["mark"]}"' in shared["suggested_action"]


@pytest.mark.parametrize("way", ["mark", "fingerprint", "a copy's fingerprint", "comment"])
def test_one_allowance_covers_every_copy_in_every_scope(repo, way):
    repo.commit(COPIES)
    (finding,) = repo.analyze(*ONLY).new
    evidence = finding["evidence"]
    name = {"mark": evidence["mark"], "fingerprint": finding["fingerprint"]}.get(
        way, evidence["places"][1]["fingerprint"]
    )
    if way == "comment":
        repo.commit({"c.py": f'x = "{token()}"  # sc:allow\n'})
    else:
        repo.commit({"analyzer.toml": f'[secrets]\nallow = ["{name}"]\n'})
    repo.stage({"new.json": f'["{token()}",\n"{token(1)}"]\n'})
    assert places(repo.analyze(*ONLY, "--staged").new) == places(repo.analyze(*ONLY).new) == [("new.json", 2)]


def test_a_comment_that_is_not_staged_or_is_excluded_allows_nothing(repo):
    allowed = f'x = "{token()}"  # sc:allow\n'
    repo.commit({"a.py": "", "keys/a.py": allowed, "analyzer.toml": '[scope]\nexclude = ["keys/**"]\n'})
    repo.stage({"new.json": f'["{token()}"]\n'})
    repo.write({"a.py": allowed})
    assert places(repo.analyze(*ONLY, "--staged").new) == [("new.json", 1)]


def test_a_baseline_accepts_each_place_and_no_further_copy(repo):
    repo.commit(COPIES)
    repo.analyze(*ONLY, "--write-baseline")
    entries = json.loads((repo.root / ".sc/baseline.json").read_text())["findings"]
    assert sorted(entry["file"] for entry in entries) == ["a.json", "b.py", "b.py"]
    repo.write({"a.json": "[]"})
    assert repo.analyze(*ONLY, "--baseline").exit == 0
    repo.write({"z.json": COPIES["a.json"]})
    assert repo.analyze(*ONLY, "--baseline").exit == 1


@pytest.mark.parametrize("also", [{}, {"analyzer.toml": ""}], ids=["still excluded", "no longer excluded"])
def test_a_secret_that_moves_out_of_an_excluded_folder_is_new(repo, also):
    repo.commit({"keys/a": token(), "analyzer.toml": '[scope]\nexclude = ["keys/**"]\n'})
    repo.stage({"keys/a": None, "src/a": token(), **also})
    assert places(repo.analyze(*ONLY, "--staged").new) == [("src/a", 1)]


def test_a_teams_pattern_is_a_rule_and_a_bad_one_stops_the_run(repo):
    config = "[[secrets.patterns]]\nid = 'acme'\nregex = '{}'\n"
    repo.commit({"a": "acme-902714", "analyzer.toml": config.format(r"acme-\d{6}")})
    assert [finding["rule"] for finding in repo.analyze(*ONLY).new] == ["secrets.acme"]
    repo.write({"analyzer.toml": config.format("(")})
    report = repo.analyze(*ONLY)
    assert (report.exit, [finding["rule"] for finding in report.new]) == (2, ["config.invalid"])
