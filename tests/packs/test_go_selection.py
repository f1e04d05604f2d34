"""A partial run of a Go module fails the tests that a full run fails."""

import json
import subprocess
import zipfile

import pytest

from tests.packs.edits import SEEDS, Edit, analyze_edited, failures, rounds, selected
from tests.packs.test_go import build_cache  # noqa: F401

SHOP = """package shop

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"example.com/shop/rates"
)

const (
	Small = iota
	Large
)

// Plain adds one.
func Plain(n int) int { return n + 1 }

func Size() int { return Large }

func Rate() int { return rates.Derived }

type Item struct {
	Name string `json:"name"`
}

type Box struct{ Item Item }

func Encode() string {
	data, _ := json.Marshal(Box{})
	return string(data)
}

type Money int

func Show() string { return fmt.Sprint(Money(3)) }

type duck struct{}

type quacker interface{ quack() }

func Quacks() bool {
	_, ok := any(duck{}).(quacker)
	return ok
}

var (
	once   sync.Once
	loaded int
	lazy   = sync.OnceValue(func() int { return 70 })
	level  = 0
	steps  = map[string]func() int{"a": func() int { return 5 }}
)

func load() int { return 40 }

func Loaded() int {
	once.Do(func() { loaded = load() })
	return loaded
}

func Lazy() int { return lazy() }

func Level() int { return level }

func Quiet() int { return 11 }

func Step() int { return steps["a"]() }

func Least() int { return min(1, 2) }

func Slow() int {
	switch {
	case Small > 0:
		return 0
	default:
		return 21
	}
}

func Inner() int { return 31 }

func Printed() int { return 51 }

//go:embed word.txt
var word string

func Word() string { return word }

func Read(name string) string {
	data, _ := os.ReadFile(name)
	return string(data)
}

func Count() int {
	found, _ := os.ReadDir("samples")
	return len(found)
}
"""
CLAIMS = {
    "Plain": "Plain(1) == 2",
    "Size": "Size() == 1",
    "Rate": "Rate() == 4",
    "Encode": 'Encode() == `{"Item":{"name":""}}`',
    "Show": 'Show() == "3"',
    "Quacks": "!Quacks()",
    "LoadsFirst": "Loaded() > 0",
    "LoadedLater": "Loaded() == 40",
    "LazyFirst": "Lazy() > 0",
    "LazyLater": "Lazy() == 70",
    "Quiet": "Quiet() == 11",
    "Level": "Level() == 0",
    "Step": "Step() == 5",
    "Least": "Least() == 1",
    "Word": 'Word() == "hi"',
    "Read": 'Read("testdata/a.txt") == "a"',
    "Absent": 'Read("testdata/b.txt") == ""',
    "Count": "Count() == 1",
    "Apart": "true",
}
MORE_TESTS = """
func TestParallel(t *testing.T) {
	t.Parallel()
	t.Run("inner", func(t *testing.T) {
		t.Parallel()
		if Slow() != 21 {
			t.Fail()
		}
	})
}

func TestCalled(t *testing.T) {
	if Inner() != 31 {
		t.Fail()
	}
}

func TestCalling(t *testing.T) { TestCalled(t) }

func ExamplePrinted() {
	fmt.Println(Printed())
	// Output: 51
}
"""


def claims(package, listed, imports=""):
    tests = (
        f"func Test{name}(t *testing.T) {{\n\tif !({claim}) {{\n\t\tt.Fail()\n\t}}\n}}\n"
        for name, claim in listed.items()
    )
    return f'package {package}\n\nimport (\n\t"testing"\n{imports})\n\n' + "\n".join(tests)


MAIN = "func TestMain(m *testing.M) {\n\tcode := m.Run()\n\tos.Exit(code + Leaks())\n}\n"
FILES = {
    "go.mod": "module example.com/shop\n\ngo 1.21\n\nrequire example.com/kit v0.0.0\n"
    "replace example.com/kit => ./kit\n",
    "README.md": "Shop\n",
    "kit/go.mod": "module example.com/kit\n\ngo 1.21\n",
    "kit/kit.go": "package kit\n\nfunc Three() int { return 3 }\n",
    "shop.go": SHOP,
    "shop_test.go": claims("shop", CLAIMS, '\t"fmt"\n') + MORE_TESTS,
    "word.txt": "hi",
    "testdata/a.txt": "a",
    "samples/one.txt": "",
    "rates/rates.go": "\ufeffpackage rates\r\n\r\nconst base = 2\r\n\r\nconst Derived = base * 2\r\n",
    "uses/uses_test.go": claims("uses", {"Kit": "kit.Three() == 3"}, '\t"example.com/kit"\n'),
    "early/early.go": "package early\n\nvar N int\n\nfunc start() int { return 1 }\n\nfunc init() { N = start() }\n",
    "early/early_test.go": claims("early_test", {"Early": "early.N == 1"}, '\t"example.com/shop/early"\n'),
    "late/late.go": "package late\n\nfunc Leaks() int { return 0 }\n",
    "late/late_test.go": claims("late", {"Late": "true"}, '\t"os"\n') + MAIN,
    "first/first.txt": "1",
    "first/first_test.go": claims("first", {"First": 'string(data) == "1"'}, '\t"os"\n')
    + 'var data, _ = os.ReadFile("first.txt")\n',
}
BREAKING = [
    Edit("shop.go", "n + 1", "n + 2"),
    Edit("shop.go", "\tLarge\n", "\tMedium\n\tLarge\n"),
    Edit("rates/rates.go", "base = 2", "base = 3"),
    Edit("shop.go", 'json:"name"', 'json:"title"'),
    Edit("money.go", "", 'package shop\n\nfunc (Money) String() string { return "some" }\n'),
    Edit("duck.go", "", "package shop\n\nfunc (duck) quack() {}\n"),
    Edit("shop.go", "return 40", "return 41"),
    Edit("shop.go", "return 70", "return 71"),
    Edit("shop.go", "return 11", "level++; return 11"),
    Edit("shop.go", "return 5 ", "return 6 "),
    Edit("min.go", "", "package shop\n\nfunc min(a, b int) int { return b }\n"),
    Edit("shop.go", "return 21", "return 22"),
    Edit("shop.go", "return 31", "return 32"),
    Edit("shop_test.go", "Output: 51", "Output: 52"),
    Edit("word.txt", "hi", "ho"),
    Edit("testdata/a.txt", "", None),
    Edit("testdata/b.txt", "", "b"),
    Edit("samples/two.txt", "", ""),
    Edit("kit/kit.go", "return 3", "return 4"),
    Edit("early/early.go", "return 1", "return 2"),
    Edit("late/late.go", "return 0", "return 1"),
    Edit("first/first.txt", "1", "2"),
]


@pytest.fixture
def shop(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    repo.commit(FILES)
    report = repo.analyze("--only", "tests")
    assert (report.exit, report["tests"]["total"]) == (0, 28)
    return repo


def failing_in_full(repo):
    """The innermost failures, as the report names them."""
    argv = ["go", "test", "-json", "-count=1", "./..."]  # Go's cache does not see a file that is read at start-up.
    done = subprocess.run(argv, cwd=repo.root, capture_output=True, text=True)
    events = [event for event in map(json.loads, done.stdout.splitlines()) if event["Action"] == "fail"]
    names = {"::".join(filter(None, (event["Package"], event.get("Test")))) for event in events}
    return {name for name in names if not any(other.startswith((f"{name}::", f"{name}/inner")) for other in names)}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_partial_run_fails_what_the_full_run_fails(shop, seed):
    for edits in rounds(BREAKING, seed, 3):
        report = analyze_edited(shop, edits)
        full = failing_in_full(shop)
        assert (failures(report), len(full) >= len(edits)) == (full, True), edits
        assert "example.com/shop::TestApart" not in selected(report), report["tests"]["reason"]


def test_only_what_a_test_used_selects_it(shop):
    harmless = [
        Edit("shop.go", "// Plain adds one.", "// Plain adds one.\n// It cannot fail."),
        Edit("shop.go", "func Inner", "func unused() {}\n\nfunc (Money) half() {}\n\nfunc Inner"),
        Edit("README.md", "Shop", "A shop"),
    ]
    report = analyze_edited(shop, harmless)
    assert (report.exit, selected(report), report["tests"]["total"]) == (0, set(), 28)
    report = analyze_edited(shop, [Edit("shop.go", "n + 1", "1 + n")], "--only", "tests,crap")
    assert selected(report) == {"example.com/shop::TestPlain"}
    assert report["tests"]["reason"].endswith("`Plain` changed (shop.go:19)")
    assert {point["coverage"] for point in report["crap"]["worst"] if point["symbol"] != "Slow"} == {1}
    assert "runs `Plain` (shop.go:19)" in shop.sc("why", "TestPlain").stdout
    assert "example.com/shop::TestPlain" in shop.sc("why", "shop.go:19").stdout


def test_constants_that_only_code_without_probes_names_are_followed(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    rates = '\t"example.com/shop/rates"\n'
    kit = f"package kit\n\nimport (\n{rates})\n\nfunc Rate() int {{ return rates.Derived }}\n"
    files = {path: FILES[path] for path in ("go.mod", "kit/go.mod", "rates/rates.go")} | {
        ".gitignore": "made.go\n",
        "kit/kit.go": kit,
        "uses/uses_test.go": claims("uses", {"Kit": "kit.Rate() == 4"}, '\t"example.com/kit"\n'),
        "gen/gen.go": "package gen\n\nconst size = 1\n",
        "gen/gen_test.go": claims("gen", {"Made": "Made() == 1"}),
    }
    repo.commit(files)
    repo.write({"gen/made.go": "package gen\n\nfunc Made() int { return size }\n"})
    assert repo.analyze("--only", "tests").exit == 0
    report = analyze_edited(repo, [Edit("rates/rates.go", "= 2", "= 3"), Edit("gen/gen.go", "1", "2")])
    assert failures(report) == {"example.com/shop/uses::TestKit", "example.com/shop/gen::TestMade"}


STATEFUL = """package state

import (
	"os"
	"sync"
)

type lang struct{ n int }

type mode int

type sink struct{}

func (m *mode) Set(n int) { *m = mode(n) }

var (
	langs      = map[string]*lang{"a": {}}
	level mode = 1
	added []int
)

func build() int { return 10 }

func Memo() int {
	l := langs["a"]
	if l.n == 0 {
		l.n = build()
	}
	return l.n
}

func Verbose() bool { level.Set(1); return true }

func Add() bool { added = append(added, 1); return true }

func Flushes() bool {
	_, ok := any(sink{}).(interface{ flush() })
	return ok
}

func Size() int64 {
	info, _ := os.Stat("logo.txt")
	return info.Size()
}

func pages() int { return 20 }

func handler() func() int {
	get := sync.OnceValue(pages)
	return func() int { return get() }
}
"""


def test_state_and_files_that_no_call_shows_are_followed(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    first = {"MemoFirst": "Memo() > 0", "Verbose": "Verbose()", "Empty": "len(added) == 0", "PagesFirst": "serve() > 0"}
    later = {"Memo": "Memo() == 10", "Level": "level == 1", "Flushes": "!Flushes()", "Size": "Size() == 1"}
    adds = claims("state", {"Add": "Add()"})
    tests = claims("state", first | later | {"Pages": "serve() == 20"}) + "var serve = handler()\n"
    files = {"state.go": STATEFUL, "b_test.go": tests, "z_test.go": adds, "logo.txt": "1"}
    repo.commit(files | {"go.mod": "module m\n\ngo 1.21\n"})
    assert repo.analyze("--only", "tests").exit == 0
    edits = [Edit("state.go", *each) for each in (("10", "11"), ("Set(1)", "Set(2)"), ("20", "21"))]
    edits += [Edit("flush.go", "", "package state\n\nfunc (sink) flush() {}\n"), Edit("logo.txt", "1", "12")]
    assert failures(analyze_edited(repo, edits)) == {f"m::Test{name}" for name in (*later, "Pages")}
    moved = [Edit("z_test.go", "", None), Edit("a_test.go", "", adds)]
    assert failures(analyze_edited(repo, moved)) == {"m::TestEmpty"}


LEAVING = """package state

import "os"

type box struct{ n int }

var (
	key   = &box{}
	table = map[string]*box{"a": {}}
	alias = table["a"]
	level = 1
)

func id(b *box) *box { return b }

func Key() bool { return id(key) != nil }

func Restores() bool {
	defer func() { level = 1; os.Unsetenv("SHOP") }()
	level = 2
	return os.Setenv("SHOP", "1") == nil
}

func Save() bool { return os.WriteFile("saved.txt", []byte("7"), 0600) == nil }

func Load() string {
	defer os.Remove("saved.txt")
	data, _ := os.ReadFile("saved.txt")
	return string(data)
}

func Indirect() bool { return id(alias).n == 0 }
"""


def test_a_test_shares_only_the_state_that_it_leaves_changed(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    first = {"Key": "Key()", "Restores": "Restores()", "Indirect": "Indirect()", "Save": "Save()"}
    later = {"Level": "level == 1 && key != nil", "Table": 'table["a"].n == 0', "Env": 'os.Getenv("SHOP") == ""'}
    later["Load"] = 'Load() == "7"'
    tests = claims("state", first | later, '\t"os"\n')
    repo.commit({"state.go": LEAVING, "state_test.go": tests, "go.mod": "module m\n\ngo 1.12\n"})
    assert repo.analyze("--only", "tests").exit == 0
    harmless = [Edit("state.go", "id(key) != nil", "nil != id(key)"), Edit("state.go", "level = 2", "level = 3")]
    assert selected(analyze_edited(repo, harmless)) == {"m::TestKey", "m::TestRestores"}
    assert failures(analyze_edited(repo, [Edit("state.go", '"7"', '"8"')])) == {"m::TestLoad"}
    del later["Load"]
    leaks = [
        Edit("state.go", "level = 1; os.Unsetenv", "os.Getenv"),
        Edit("state.go", "return id(al", "id(alias).n++; return id(al"),
    ]
    assert failures(analyze_edited(repo, leaks)) == {f"m::Test{name}" for name in (*later, "Indirect")}


HIDDEN = """package state

import (
	"path"
	"runtime"
	"testing"
)

type config struct{ limit int }

type store struct{ n int }

func (s *store) put(n int) bool { s.n = n; return true }

var (
	db, cfg = &store{}, &config{1}
	server  = struct {
		cfg  *config
		done chan bool
	}{}
	next func() int
)

func init() {
	n := 0
	next = func() int { n++; return n }
	server.cfg, server.done = cfg, make(chan bool)
}

func Idle() bool { return true }

func Who() string {
	_, file, _, _ := runtime.Caller(1)
	return path.Base(file)
}

func pause(t *testing.T) bool { t.Parallel(); return true }

func Put() bool { return db.put(1) }
"""


def test_state_behind_channels_closures_and_paused_tests_is_followed(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    listed = {"Idle": "Idle()", "Limit": "server.cfg.limit == 1", "Next": "next() == 1", "Paused": "pause(t)"}
    listed |= {"Put": "Put()", "Get": "db.n == 1", "Clear": "db.put(0)"}
    who = claims("state", {"Who": 'Who() == "a_test.go"'})
    repo.commit({"go.mod": "module m\n", "state.go": HIDDEN, "a_test.go": who, "c_test.go": claims("state", listed)})
    assert repo.analyze("--only", "tests").exit == 0
    edits = [
        Edit("state.go", "{ return true }", "{ cfg.limit = 5; return next() > 0 }"),
        Edit("state.go", "put(1)", "put(2)"),
    ]
    edits += [Edit("a_test.go", "", None), Edit("b_test.go", "", who)]
    assert failures(analyze_edited(repo, edits)) == {f"m::Test{name}" for name in ("Limit", "Next", "Get", "Who")}


def test_a_namesake_in_another_package_runs_with_the_state_that_it_needs(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    counted = (
        claims("q", {"Add": "add()", "Same": "n == 1", "Other": "1 == 1"})
        + "var n int\n\nfunc add() bool { n++; return true }\n"
    )
    repo.commit({"go.mod": "module m\n", "p/p_test.go": claims("p", {"Same": "1 == 1"}), "q/q_test.go": counted})
    assert repo.analyze("--only", "tests").exit == 0
    report = analyze_edited(repo, [Edit(f"{name}/{name}_test.go", "1 == 1", "2 == 2") for name in "pq"])
    assert (report["findings"], "m/q::TestAdd" in selected(report)) == ([], True)


def test_build_tags_lock_files_and_branches_in_a_row(repo, build_cache, monkeypatch):  # noqa: F811
    """Each step starts from the record that the one before left."""
    monkeypatch.setenv("GOCACHE", build_cache)
    variant = "//go:build {}\n\npackage m\n\nfunc N() int {{ return {} }}\n".format
    hooks = {
        f"{name}/a.go": f'package {name}\n\nimport "os"\n\nfunc Use() error {{ return os.Setenv("SHOP", "{name}") }}\n'
        for name in "ab"
    }
    imports = (
        'package m\n\nimport (\n\tused "m/{}"\n\tother "m/{}"\n)\n\nvar _ = used.Use()\n\nvar _ = other.Use\n'.format
    )
    listed = {"N": "N() == 1", "Kit": "kit.Three() == 3", "Hook": 'os.Getenv("SHOP") == "a"'}
    manifest = "module m\n\ngo 1.21\n\nrequire example.com/kit v0.0.0\nreplace example.com/kit => ./{}\n".format
    files = {
        "go.mod": manifest("kit"),
        "plain.go": variant("!fast", 1),
        "fast.go": variant("fast", 2),
        "use.go": imports("a", "b"),
    }
    files |= {"m_test.go": claims("m", listed, '\t"os"\n\t"example.com/kit"\n'), "Makefile": "test:\n\tgo test ./...\n"}
    for folder, number in (("kit", "3"), ("fork", "4")):
        files |= {f"{folder}/go.mod": FILES["kit/go.mod"], f"{folder}/kit.go": FILES["kit/kit.go"].replace("3", number)}
    repo.commit(files | hooks)
    steps = [
        ({}, set()),
        ({"fast.go": variant("fast", 3)}, set()),
        ({"plain.go": variant("fast", 1), "fast.go": variant("!fast", 2)}, {"N"}),
        (files | {"use.go": imports("b", "a")}, {"Hook"}),
        (files | {"go.mod": manifest("fork")}, {"Kit"}),
        (files, set()),
        ({"Makefile": "test:\n\tgo test -tags fast ./...\n"}, {"N"}),
    ]
    for number, (change, failing) in enumerate(steps):
        repo.git("checkout", "-q", "-B", f"branch-{number % 2}")
        repo.stage(
            change | {"README.md": str(number), "m_test.go": files["m_test.go"] + f"// {number}\n"}
            if number < 6
            else change
        )
        report = repo.analyze("--diff", "HEAD", "--only", "tests")
        assert failures(report) == {f"m::Test{name}" for name in failing}, change
        repo.commit()


def test_code_that_no_test_runs_must_still_build(shop):
    report = analyze_edited(shop, [Edit("rates/more.go", "", "package rates\n\nfunc f() { g() }\n")])
    assert [(f["file"], f["span"]["start_col"]) for f in report.new] == [("rates/more.go", 12)]


def test_vet_runs_once_and_still_fails_the_tests(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    source = 'package m\n\nimport "fmt"\n\nfunc Show() string { return fmt.Sprintf("%d", 1) }\n'
    repo.commit({"go.mod": "module m\n\ngo 1.21\n", "m.go": source, "m_test.go": claims("m", {"Show": 'Show() != ""'})})
    report = repo.analyze("--only", "tests,lint")
    assert (report.exit, sum("-vet=off" in run["command"] for run in report["runs"])) == (0, 1)
    repo.stage({"m.go": source.replace("%d", "%s")})
    for gates in ("tests,lint", "tests"):
        report = repo.analyze("--diff", "HEAD", "--only", gates)
        assert [each["file"] for each in report.new if each["rule"] == "test.failed"] == ["m.go"]


def test_a_package_that_builds_only_with_its_tests_fails_the_types_gate(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    tests = claims("m", {"One": "One() == one"}) + "const one = 1\n"
    repo.commit({"go.mod": "module m\n", "m.go": "package m\n\nfunc One() int { return 1 }\n", "m_test.go": tests})
    report = repo.analyze("--only", "types,tests,lint")
    assert (report.exit, [run for run in report["runs"] if run["command"].startswith("go build")]) == (0, [])
    repo.stage({"m.go": "package m\n\nfunc One() int { return one }\n"})
    report = repo.analyze("--staged", "--only", "types,tests,lint")
    assert [(each["rule"], each["file"]) for each in report.new] == [("compile.error", "m.go")]


def test_allocations_are_judged_without_probes(repo, build_cache, monkeypatch):  # noqa: F811
    """`Make` is just small enough to be inlined, and its value then stays on the stack."""
    monkeypatch.setenv("GOCACHE", build_cache)
    checks = "".join(f"\tif n == {number} {{\n\t\treturn nil\n\t}}\n" for number in range(1, 9))
    source = f"package m\n\nfunc Make(n int) *[9]int {{\n{checks}\treturn &[9]int{{}}\n}}\n"
    tests = claims("m", {"Free": "testing.AllocsPerRun(1, func() { Make(n)[0]++ }) == 0"}) + "var n int\n"
    repo.commit({"go.mod": "module m\n", "m.go": source, "m_test.go": tests})
    report = repo.analyze("--only", "tests")
    assert (report.exit, report["findings"], len(report["runs"])) == (0, [], 2)
    repo.stage({"m.go": source.replace("func Make", "//go:noinline\nfunc Make")})
    assert failures(repo.analyze("--staged", "--only", "tests")) == {"m::TestFree"}


BRANCHING = """package m

import "runtime/debug"

const far = 30

func Pick(n int) (out int) {
	defer func() {
		if recover() != nil {
			out = len(debug.Stack())
		}
	}()
	switch n {
	case 1:
		return 10
	case 2:
		return 20
	case 3:
	default:
		return far
	}
	return 0
}

func Jump(n int) int {
	if n > 0 {
		goto end
	}
	n = 1
end:
	return n + 40
}

func counter(n int) func() int {
	return func() int { n += 1; return n }
}

var table = map[string]func() int{
	"a":     func() int { return 50 },
	"b":     func() int { return 60 },
	"count": counter(0),
}

func Call(name string) int { return table[name]() }
"""


def test_an_edit_selects_the_tests_that_ran_its_block(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    listed = {"One": "Pick(1) == 10", "Two": "Pick(2) == 20", "Three": "Pick(3) == 0", "Far": "Pick(4) == 30"}
    listed |= {"Jump": "Jump(1) == 41", "A": 'Call("a") == 50', "B": 'Call("b") == 60'}
    listed |= {"First": 'Call("count") == 1', "Second": 'Call("count") == 2'}
    repo.commit({"go.mod": "module m\n\ngo 1.21\n", "m.go": BRANCHING, "m_test.go": claims("m", listed)})
    assert repo.analyze("--only", "tests").exit == 0
    nested = Edit("m.go", "return 10", "if n > 0 {\n\t\t\treturn 10\n\t\t}")
    report = analyze_edited(repo, [nested, Edit("m.go", "far = 30", "far = 15 * 2")], "--only", "tests,crap")
    assert (report.exit, selected(report)) == (0, {"m::TestOne", "m::TestFar"})
    coverage = {point["symbol"]: point["coverage"] for point in report["crap"]["worst"]}
    assert coverage["Pick"] == 1
    # The blocks after the first edit have new numbers.
    repo.commit()
    repo.stage({"m.go": (repo.root / "m.go").read_text().replace("return 20", "return 21")})
    report = repo.analyze("--diff", "HEAD", "--only", "tests")
    assert selected(report) == failures(report) == {"m::TestTwo"}
    repo.git("reset", "-q", "--hard", "HEAD^")
    edits = [("case 3:", "case 3:\n\t\treturn 3"), ("+ 40", "+ 41"), ("return 50", "return 51")]
    report = analyze_edited(repo, [Edit("m.go", *each) for each in edits])
    assert failures(report) == {"m::TestThree", "m::TestJump", "m::TestA"}
    assert "m::TestB" not in selected(report)
    report = analyze_edited(repo, [Edit("m_test.go", '"count") == 1', '"count") < Call("count")')])
    assert (failures(report), "m::TestB" in selected(report)) == ({"m::TestSecond"}, True)


def test_a_package_is_built_again_only_for_what_it_can_name(repo, build_cache, monkeypatch):  # noqa: F811
    """`interface_test` is a package with no other file, and Go gives it a keyword for its name."""
    monkeypatch.setenv("GOCACHE", build_cache)
    library = (
        "package lib\n\ntype Shop struct{}\n\ntype item struct{ Price int }\n\n"
        "func New() Shop { return Shop{} }\n\nfunc (Shop) Item() item { return item{} }\n\n"
        "func Count(all ...any) int { return len(all) }\n\nfunc Log(f string, all ...any) { Count(all...) }\n"
    )
    user = (
        claims("interface_test", {"Idle": "true"}, '\t"m/lib"\n')
        + 'func unrun() { lib.Log("%s", lib.New().Item().Price) }\n'
    )
    repo.commit({"go.mod": "module m\n\ngo 1.21\n", "lib/lib.go": library, "user/a_test.go": user})
    assert len(repo.analyze("--only", "tests")["runs"]) == 1
    more = Edit("lib/more.go", "", "package lib\n\ntype Till int\n\nfunc Open() {}\n")
    report = analyze_edited(repo, [more, Edit("lib/lib.go", "len(all)", "cap(all)")])
    assert [run["command"].split()[-1] for run in report["runs"]] == ["./lib"]
    formats = [("lib\n", 'lib\n\nimport "fmt"\n'), ("Count(all...)", "fmt.Printf(f, all...)")]  # For `go vet`.
    for edits in ([("Price", "Cost")], formats):
        report = analyze_edited(repo, [Edit("lib/lib.go", *each) for each in edits])
        assert [each["file"] for each in report.new] == ["user/a_test.go"]


def test_a_new_version_of_a_module_selects_the_tests_that_are_linked_with_it(repo, build_cache, monkeypatch, tmp_path):  # noqa: F811
    served = tmp_path / "proxy/example.com/kit/@v"
    served.mkdir(parents=True)
    for number in "34":
        (served / f"v1.{number}.0.mod").write_text(FILES["kit/go.mod"])
        with zipfile.ZipFile(served / f"v1.{number}.0.zip", "w") as archive:
            archive.writestr(f"example.com/kit@v1.{number}.0/go.mod", FILES["kit/go.mod"])
            archive.writestr(f"example.com/kit@v1.{number}.0/sub/kit.go", FILES["kit/kit.go"].replace("3", number))
    settings = {"GOCACHE": build_cache, "GOPROXY": (tmp_path / "proxy").as_uri(), "GOSUMDB": "off"}
    for name, value in (settings | {"GOMODCACHE": str(tmp_path / "modules"), "GOFLAGS": "-modcacherw"}).items():
        monkeypatch.setenv(name, value)

    def require(version):
        repo.write({"go.mod": f"module m\n\ngo 1.21\n\nrequire example.com/kit {version}\n"})
        subprocess.run(["go", "mod", "tidy"], cwd=repo.root, check=True, capture_output=True)
        repo.git("add", "-A")

    uses = claims("uses", {"Kit": "kit.Three() == 3"}, '\t"example.com/kit/sub"\n')
    repo.write({"uses/a_test.go": uses, "apart/a_test.go": claims("apart", {"Apart": "true"})})
    require("v1.3.0")
    repo.commit()
    assert repo.analyze("--only", "tests").exit == 0
    require("v1.4.0")
    report = repo.analyze("--diff", "HEAD", "--only", "tests")
    assert selected(report) == failures(report) == {"m/uses::TestKit"}
    assert "the package example.com/kit changed" in report["tests"]["reason"]


LAZY = """package lib

import "flag"

type Client struct{}
type Conn = Client

func (Conn) Send(n int) {}

func Mode() string {
	if flag.Lookup("mode") == nil {
		flag.String("mode", "old", "")
	}
	return flag.Lookup("mode").Value.String()
}
"""


def test_cycles_aliases_and_lazy_state_in_another_module_are_followed(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    user = claims("user", {"First": 'lib.Mode() != ""', "Second": 'lib.Mode() == "old"'}, '\t"m/lib"\n')
    files = {"user/a_test.go": user + "func unrun() { lib.Client{}.Send(1) }\n", "user/a.go": "package user\n"}
    repo.commit({"go.mod": "module m\n\ngo 1.21\n", "lib/lib.go": LAZY} | files)
    assert repo.analyze("--only", "tests").exit == 0
    for edit in (("n int", "n string"), ('"old"', '"new"'), ('import "flag"', 'import "flag"\nimport _ "m/user"')):
        assert analyze_edited(repo, [Edit("lib/lib.go", *edit)]).exit == 1, edit


def test_a_seed_from_the_clock_ties_no_tests_together_until_one_is_fixed(repo, build_cache, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GOCACHE", build_cache)
    source = 'package dice\n\nimport (\n\t"math/rand"\n\t"time"\n)\n\nfunc One() bool { return 1 > 0 }\n\n'
    source += "func Shake() bool {\n\trand.Seed(time.Now().UnixNano())\n\treturn 2 > 0\n}\n"
    tests = claims("dice", {"Shake": "Shake()", "One": "One()"})
    repo.commit({"go.mod": "module m\n\ngo 1.21\n", "dice.go": source, "dice_test.go": tests})
    assert repo.analyze("--only", "tests").exit == 0
    assert selected(analyze_edited(repo, [Edit("dice.go", "1 > 0", "3 > 0")])) == {"m::TestOne"}
    fixed = [Edit("dice.go", "return 1 > 0", "rand.Seed(1); return true")]
    assert selected(analyze_edited(repo, fixed)) == {"m::TestOne", "m::TestShake"}
