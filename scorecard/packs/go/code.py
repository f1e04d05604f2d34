"""A module's declarations as inputs of its tests: their fingerprints, and all that each one rests on.

| Key | Input |
|---|---|
| `code:FOLDER#NAME` | A declaration, block by block. A type includes the methods that an interface can see |
| `head:FOLDER#NAME` | A function's signature, for a test that names the function and did not run it |
| `place:FOLDER#NAME` | The file that it is in, for a test that asks for its callers' files |
| `setup:FOLDER` | What runs before the package's first test: `init`, variables with effects, and imported packages |
| `order:FOLDER#A B` | Whether one test comes before another, for the tests that leave state |
| `api:FOLDER` | All of a package but its functions' bodies, for a user of which it is not known what it names |
| `build:FOLDER` | What decides whether the package and its tests build and pass `go vet`, besides what they name |
| `whole:FOLDER#NAME` | No fingerprint: the test depends on the blocks of a declaration that it did not run, too |
| `uses:FOLDER#NAME`, `writes:FOLDER#NAME` | No fingerprint: they tell which tests share a variable |
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from scorecard.base.files import text_of
from scorecard.job import Job
from scorecard.job.building import once
from scorecard.packs.go import module, outline
from scorecard.packs.go.blocks import needs_whole
from scorecard.packs.go.outline import Declaration, Outline
from scorecard.selection.inputs import digest
from scorecard.selection.regions import Outlines

PROCESS = "#the state of the process"
"""In place of `FOLDER#NAME`: the variables of other modules, which any test may use."""

ENVIRONMENT = "#the environment of the process"
"""The same for its variables, its folder, its arguments and its standard files, which the recorder can compare."""

BUILT = ("GoFiles", "CgoFiles")
TESTS = ("TestGoFiles", "XTestGoFiles")

_NATIVE = ("CFiles", "CXXFiles", "HFiles", "SFiles", "MFiles", "FFiles", "SysoFiles", "InvalidGoFiles")
_PREDECLARED = frozenset(
    """any append bool byte cap clear close comparable complex copy delete error false float32 float64 imag int int16
    int32 int64 int8 len make max min new nil panic print println real recover rune string true uint uint16 uint32
    uint64 uint8 uintptr""".split()
)
_TEST = re.compile(rb"(?m)^func ((?:Test(?!Main\()|Fuzz|Example)\w*)\(")
COUNTS_ALLOCATIONS = ("testing.AllocsPerRun", "testing.Benchmark", "runtime.ReadMemStats")
_OF_ENVIRONMENT = re.compile(r"\w+env|Chdir|Args|Std\w+")
_REGISTERS_ITSELF = re.compile(r"crypto/(?:md5|sha\d+)$|image/|expvar$|net/http/pprof$|time/tzdata$")


class GoPackage:
    """A folder's declarations, those of its tests included."""

    def __init__(self, code: "ModuleCode", name: str) -> None:
        self.name, self.folder = name, code.module.folder(name)
        self.files = [path for path in code.module.files(name, *BUILT, *TESTS) if code.job.tree.is_file(path)]
        # Ignored ones, which are generated as a rule, and links.
        self.unparsed = sorted(set(code.module.files(name, *BUILT, *TESTS)).difference(self.files))
        self.declared: dict[str, list[tuple[str, Declaration]]] = {}
        self.methods: dict[str, list[Declaration]] = {}
        self.keys: dict[tuple[str, int], str] = {}  # Of each declaration with probes, by its file and first probe.
        for path in self.files:
            for each in code.outlines[path].declarations:
                self._add(path, each)

    def _add(self, path: str, each: Declaration) -> None:
        for name in each.names:
            self.declared.setdefault(name, []).append((path, each))
        if each.kind == "method":
            self.methods.setdefault(each.names[0].partition(".")[0], []).append(each)
        if each.probes:
            earlier = len(self.declared[each.names[0]]) - 1
            self.keys[path, each.first_probe] = f"code:{self.folder}#{each.names[0]}" + (
                f"#{earlier}" if earlier else ""
            )

    def named(self, name: str) -> list[tuple[str, Declaration]]:
        """`init` and `_` can be declared many times. Each after the first has its number after a `#`."""
        plain, _, number = name.partition("#")
        found = self.declared.get(plain, [])
        return found[int(number or 0) :][:1] if plain in ("init", "_") else found

    @cached_property
    def contested(self) -> set[str]:
        """The method names that an interface may ask for, or that may hide another through an embedded field."""
        seen = {name for found in self.declared.values() for _, each in found for name in each.members}
        names = [each.names[0].partition(".")[2] for methods in self.methods.values() for each in methods]
        single: set[str] = set()
        for name in names:
            (seen if name in single or not name[0].islower() else single).add(name)
        return seen


def load(job: Job) -> "ModuleCode":
    return once(job, ModuleCode)


class ModuleCode:
    def __init__(self, job: Job) -> None:
        self.job, self.module = job, module.load(job)
        self.outlines: Outlines[Outline] = Outlines(job, "go", outline.read, outline.build)
        self._names = {self.module.folder(name): name for name in self.module.packages}
        self.package = cache(lambda name: GoPackage(self, name))
        self.closure = cache(self._closure)
        self._imported = cache(self._imported_by)
        self._direct = cache(self._used_directly)
        self._starting = cache(self._starting_in)
        self._guarded = cache(lambda key: set(self._guarded_by(key)))
        self._words = cache(self._words_in)
        self._heads, self._unnamed = cache(self._heads_of), cache(self._unnamed_in)
        self._of_methods = cache(self._named_by_methods)

    def at(self, folder: str) -> GoPackage | None:
        return self.package(self._names[folder]) if folder in self._names else None

    def declarations(self, subject: str) -> list[tuple[str, Declaration]]:
        folder, _, name = subject.partition("#")
        package = self.at(folder)
        return package.named(name) if package else []

    def fingerprint(self, subject: str) -> str | None:
        found, package = self.declarations(subject), self.at(subject.partition("#")[0])
        if not found or not package:
            return None
        parts = [each.digest for _, each in found]
        for method in package.methods.get(subject.partition("#")[2], ()):
            if method.names[0].partition(".")[2] in package.contested:
                parts.append(method.head)
        if any("embeds" in each.traits for _, each in found):
            parts += self._contents(self.module.embedded(package.name))
        return parts[0] if len(parts) == 1 else digest(*sorted(parts))

    def signature(self, subject: str) -> str | None:
        return " ".join(each.kind + each.head for _, each in self.declarations(subject)) or None

    def place(self, subject: str) -> str | None:
        return " ".join(path for path, _ in self.declarations(subject)) or None

    def tests(self, name: str) -> set[str]:
        found: set[str] = set()
        for path in (path for path in self.package(name).files if path.endswith("_test.go")):
            found.update(each.names[0] for each in self.outlines[path].declarations if "test" in each.traits)
            if self.outlines[path].whole:  # The grammar may have lost some.
                found.update(map(bytes.decode, _TEST.findall(self.job.tree.read(path))))
        return found

    def allocation_counters(self, name: str) -> set[str]:
        """The keys of the package's test code that counts allocations, and so depends on what the compiler inlines."""
        package = self.package(name)
        return {
            f"code:{package.folder}#{own}"
            for own, found in package.declared.items()
            for path, each in found
            if path.endswith("_test.go") and not own.startswith("Benchmark")
            if not each.uses.isdisjoint(COUNTS_ALLOCATIONS)
        }

    def in_order(self, name: str) -> list[str]:
        """The package's tests, as they are declared."""
        files = self.package(name).files
        return [each.names[0] for path in files for each in self.outlines[path].declarations if "test" in each.traits]

    def order(self, subject: str) -> str:
        """Whether two tests have changed places."""
        folder, _, names = subject.partition("#")
        package = self.at(folder)
        found = [self.declarations(f"{folder}#{name}") for name in names.split()]
        places = [(package.files.index(each[0][0]), each[0][1].line) for each in found if each and package]
        return str(places == sorted(places))

    def run_once(self, name: str) -> Iterator[tuple[str, int, set[str]]]:
        """Each use of sync.Once in a test program: its declaration, and the probe or the keys of what it runs.

        With neither, what it runs is not known.
        """
        packages = [self.package(each) for each in self.module.own_linked(name)]
        for package in packages:
            for own, each in ((own, each) for own, found in package.declared.items() for _, each in found):
                for probe, called in each.once:
                    keys = {
                        f"code:{place.folder}#{key}"
                        for place in (packages if called else ())
                        for key in place.declared
                        if key.rpartition(".")[2] == called
                    }
                    yield f"code:{package.folder}#{own}", 0 if called else 1 << probe, keys

    def _contents(self, paths: Iterable[str]) -> list[str]:
        return [f"{path} {self.module.content(path)}" for path in paths]

    def setup(self, folder: str) -> str | None:
        if not (package := self.at(folder)):
            return None
        parts = [name for name in self.module.linked(package.name) if self._may_register(name)]
        for name in self.module.own_linked(package.name):
            parts += self._starting(name, name == package.name)[0]
        return digest(*parts)

    def _may_register(self, name: str) -> bool:
        return name not in self.module.packages and (
            not self.module.is_standard(name) or _REGISTERS_ITSELF.match(name) is not None
        )

    def _starting_in(self, name: str, with_tests: bool) -> tuple[list[str], set[str]]:
        """The digests of what runs when the package starts, and the keys of what that uses."""
        package = self.package(name)
        parts, keys = self._contents([*self.module.files(name, *_NATIVE), *package.unparsed]), set[str]()
        for path in package.files:
            if with_tests or not path.endswith("_test.go"):
                found = self.outlines[path]
                parts += filter(None, [found.whole])
                for each in found.declarations:
                    has_effects = "has effects" in each.traits
                    if has_effects or each.names in (("init",), ("TestMain",)):
                        parts.append(each.head if has_effects else each.digest)  # Probes tell of the functions in it.
                    if has_effects or found.whole:
                        keys.update(self._resolved(package, path, each.uses if found.whole else each.head_uses))
        return parts, keys

    def used_at_setup(self, name: str) -> set[str]:
        linked = [self.package(each) for each in self.module.own_linked(name)]
        keys = [key for each in linked for key in self._starting(each.name, each.name == name)[1]]
        words = set().union(*(self._words(path) for each in linked for path in each.unparsed))
        keys += [key for each in linked for key in self._resolved_in(each, words & each.declared.keys())]
        lent = {f"api:{self.module.folder(each)}" for each in self.module.used_by_others(name)}
        return lent.union(*map(self.closure, keys))

    def _words_in(self, path: str) -> set[str]:
        file = self.job.side.checkout() / path
        return set(re.findall(r"\w+", text_of(file.read_bytes()))) if file.is_file() else set()

    def api(self, folder: str) -> str | None:
        return self._heads(package.name) if (package := self.at(folder)) else None

    def build(self, folder: str) -> str | None:
        if not (package := self.at(folder)):
            return None
        parts = self._contents(self.module.manifests) + self._contents(self.module.embedded(package.name))
        parts += self.module.problems(package.name)
        for path in package.files:
            found = self.outlines[path]
            parts += [path, found.package, repr(found.imports), *(each.digest for each in found.declarations)]
        parts += map(self._unnamed, self.module.own_linked(package.name))
        return digest(*parts, self.setup(folder) or "")

    def built_from(self, name: str) -> set[str]:
        """The keys of all that the build of a package and its tests rests on."""
        package, found = self.package(name), set[str]()
        outlines = {path: self.outlines[path] for path in package.files}
        if package.unparsed or any(each.whole or "." in self._imported(path) for path, each in outlines.items()):
            found |= {f"api:{self.module.folder(each)}" for each in self.module.own_linked(name)}
        for path, each in outlines.items():
            pending = self.named_by(package, path, {use for own in each.declarations for use in own.uses if "." in use})
            while pending := pending - found:
                found |= pending
                pending = set().union(*map(self._of_methods, pending))
        return found | {f"build:{package.folder}"}

    def _named_by_methods(self, key: str) -> set[str]:
        """What the signatures of a type's methods name. A caller can get such a value without naming its type."""
        folder, _, name = key.partition(":")[2].partition("#")
        package = self.at(folder)
        methods = (method.names[0] for method in package.methods.get(name, ())) if package else ()
        named = (each for method in methods for each in self._direct(f"head:{folder}#{method}"))
        return set().union(*map(self.closure, named))

    def _built(self, name: str) -> list[Outline]:
        return [self.outlines[path] for path in self.package(name).files if not path.endswith("_test.go")]

    def _unnamed_in(self, name: str) -> str:
        """What a package's users rest on without naming it.

        That is its own name, the bodies that `go vet` looks into, and the methods that a type gets through an alias.
        """
        outlines, methods = self._built(name), self.package(name).methods
        declarations = [each for found in outlines for each in found.declarations]
        formatting = (each.digest for each in declarations if "may format" in each.traits)
        aliases = (each.names[0] for each in declarations if "is an alias" in each.traits)
        lent = (method.head for alias in aliases for method in methods.get(alias, ()))
        return digest(*(found.package for found in outlines[:1]), *formatting, *lent)

    def _heads_of(self, name: str) -> str:
        """What a package's users are compiled against."""
        declarations = (each for found in self._built(name) for each in found.declarations)
        seen = (each for each in declarations if each.kind != "func" or not each.names[0][0].islower())
        return digest(self._unnamed(name), *(each.head if each.probes else each.digest for each in seen))

    def _imported_by(self, path: str) -> dict[str, list[str]]:
        """The paths that a file imports, by the name that it uses for them."""
        found: dict[str, list[str]] = {}
        for alias, name in self.outlines[path].imports:
            found.setdefault(alias or self.module.name(name), []).append(name)
        return found

    def _places(self, package: GoPackage, path: str, use: str) -> Iterator[tuple[GoPackage, str]]:
        """The packages of the module in which a name is looked up."""
        qualifier, _, name = use.rpartition(".")
        if not qualifier:
            yield package, name
        for imported in self._imported(path).get(qualifier or ".", ()):
            if imported in self.module.packages:
                yield self.package(imported), name

    def _resolved(self, package: GoPackage, path: str, uses: Iterable[str]) -> Iterator[str]:
        for use in uses:
            for place, name in self._places(package, path, use):
                yield from self._resolved_in(place, [name])

    def _resolved_in(self, package: GoPackage, names: Iterable[str]) -> Iterator[str]:
        for name in (name for name in names if name not in ("_", "init")):
            if found := package.declared.get(name):
                is_function = all(each.kind == "func" for _, each in found)
                yield f"{'head' if is_function else 'code'}:{package.folder}#{name}"
            elif name in _PREDECLARED:  # A new declaration of this name would take its place.
                yield f"code:{package.folder}#{name}"

    def _used_directly(self, key: str) -> set[str]:
        kind, _, subject = key.partition(":")
        package, found = self.at(subject.partition("#")[0]), set[str]()
        for path, each in self.declarations(subject):
            assert package
            found.update(self._resolved(package, path, each.uses if kind == "whole" else each.head_uses))
        return found

    def named_by(self, package: GoPackage, path: str, uses: Iterable[str]) -> set[str]:
        """The closures of these names."""
        return set().union(*map(self.closure, self._resolved(package, path, uses)))

    def _closure(self, key: str) -> frozenset[str]:
        """The key, and those of every declaration that gives its names their meaning.

        What a function's body names is left out, unless the key is a `whole:` one: its probes tell of that.
        """
        found, pending = {key}, [key]
        while pending:
            fresh = self._direct(pending.pop()) - found
            found |= fresh
            pending += fresh
        return frozenset(found.union(*map(self._guarded, found)))

    def _guarded_by(self, key: str) -> Iterator[str]:
        """A function that leaves a lock held, or a dirty value in a pool, affects all its other users."""
        folder, _, name = key.partition(":")[2].partition("#")
        package = self.at(folder)
        if package and any("guards" in each.traits for _, each in package.named(name)):
            for user, found in package.declared.items():
                if any(name in each.uses for _, each in found):
                    yield from (f"code:{folder}#{user}", f"whole:{folder}#{user}")

    def reachable(self, key: str) -> set[str]:
        """The closure, with the body of every function that it names."""
        found, pending = set[str](), [key]
        while pending:
            fresh = {f"code:{each.partition(':')[2]}" for each in self.closure(needs_whole(pending.pop()))} - found
            found |= fresh
            pending += fresh
        return found | set(map(needs_whole, found))

    def foreign(self, path: str, uses: Iterable[str]) -> Iterator[str]:
        """The names that are of other modules and of the standard library, as `import/path.Name`."""
        imports = self._imported(path)
        for use in uses:
            qualifier, _, name = use.rpartition(".")
            for imported in imports.get(qualifier, ()):
                if imported not in self.module.packages:
                    yield f"{imported}.{name}"

    def _may_be_shared(self, package: GoPackage, path: str, use: str) -> bool:
        """A quick test, since most names are local."""
        return use in package.declared or (use.rpartition(".")[0] or ".") in self._imported(path)

    @cached_property
    def _has_fixed_seed(self) -> bool:
        """Without one, the shared generator gives arbitrary numbers both before and after it is seeded by the clock."""
        outlines = (self.outlines[path] for name in self.module.packages for path in self.package(name).files)
        writes = (write for found in outlines for each in found.declarations for write in each.writes)
        return any(how == "sets" and use.endswith(".Seed") for _, use, how in writes)

    def written(self, package: GoPackage, path: str, each: Declaration) -> Iterator[tuple[int, str, str]]:
        """Each point of a declaration that may change a package-level variable, that as `FOLDER#NAME`, and how."""
        for point, use, how in each.writes:
            if not self._may_be_shared(package, path, use):
                continue
            imported = self._imported(path).get(use.rpartition(".")[0], ())
            is_set = how in ("assigns", "sets") or (how == "reseeds" and self._has_fixed_seed)
            if is_set and any(name not in self.module.packages for name in imported):
                is_compared = imported == ["os"] and _OF_ENVIRONMENT.fullmatch(use.partition(".")[2])
                yield point, ENVIRONMENT if is_compared else PROCESS, how
            for place, name in self._places(package, path, use):
                if name != "_" and any(_is_changed(variable, how) for _, variable in place.declared.get(name, ())):
                    yield point, f"{place.folder}#{name}", how


def _is_changed(variable: Declaration, how: str) -> bool:
    if variable.kind != "var" or how == "assigns":
        return variable.kind == "var"
    if variable.traits & {"is constant", "guards", "embeds"}:
        return False
    if how == "picks":
        return "holds pointers" in variable.traits
    if how == "shares":
        return "is flat" not in variable.traits
    return how != "calls" or "is made" in variable.traits  # It may be a closure.
