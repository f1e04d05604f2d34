import os

import pytest

from scorecard.git.tree import FILE, Tree
from scorecard.packs.java import PACK
from scorecard.packs.java.imports import check as imports
from scorecard.packs.java.poms import Reactor
from tests.imports.judging import judge
from tests.packs.built import answer, branches, places, rules, snapshot
from tests.support import need

SLOW = "--budget-seconds", "280"
FEE_FILE, TEST_FILE = "core/src/main/java/shop/Fee.java", "app/src/test/java/shop/CartTest.java"
FEE = """\
package shop;

public class Fee {
    public static int of(int total) {
        return total > 100 ? 0 : 5;
    }
}
"""
RISKY = FEE[:-2] + "static int risky(int n) {\n" + branches("if (n == #) return #;") + "return -1; }\n}\n"


def junit(name, check):
    body = f"    @org.junit.Test public void pays() {{\n        org.junit.Assert.assertTrue({check});\n    }}\n"
    return f"package shop;\n\npublic class {name} {{\n{body}}}\n"


SOURCES = {
    FEE_FILE: FEE,
    "core/src/test/java/shop/CoreTest.java": junit("CoreTest", "Fee.class != null"),
    "app/src/main/java/shop/Cart.java": "package shop;\nclass Cart { int total(int n) { return n + Fee.of(n); } }\n",
    TEST_FILE: junit("CartTest", "new Cart().total(10) == 15"),
    ".gitignore": "target/\nbuild/\n.gradle/\n",
}


def dependency(name, group="shop", version="1"):
    parts = f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"
    return f"<dependency>{parts}</dependency>"


def module(name, *uses, more=""):
    parent = "<parent><groupId>shop</groupId><artifactId>top</artifactId><version>1</version></parent>"
    dependencies = f"<dependencies>{''.join(map(dependency, uses))}</dependencies>"
    return f"<project><modelVersion>4.0.0</modelVersion>{parent}<artifactId>{name}</artifactId>{dependencies}{more}</project>"  # noqa: E501


def top(*modules):
    """A fixed argLine is the usual reason why JaCoCo measures nothing."""
    return f"""<project><modelVersion>4.0.0</modelVersion>
    <groupId>shop</groupId><artifactId>top</artifactId><version>1</version><packaging>pom</packaging>
    <modules>{"".join(f"<module>{name}</module>" for name in modules)}</modules>
    <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
    <dependencies>{dependency("junit", "junit", "4.13.2")}</dependencies>
    <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version>
    <configuration><argLine>-XX:TieredStopAtLevel=1</argLine></configuration></plugin></plugins></build></project>"""


MAVEN = {"pom.xml": top("core", "app"), "core/pom.xml": module("core"), "app/pom.xml": module("app", "core")}
GRADLE = {
    "settings.gradle": "include 'core', 'app'\n",
    "gradle.properties": "org.gradle.jvmargs=-XX:TieredStopAtLevel=1\norg.gradle.daemon=false\n",
    "build.gradle": """\
subprojects {
    apply plugin: 'java'
    repositories { mavenCentral() }
    dependencies { testImplementation 'junit:junit:4.13.2' }
}
project(':app') { dependencies { implementation project(':core') } }
""",
}


@pytest.mark.parametrize(("tool", "scripts"), [("mvn", MAVEN), ("gradle", GRADLE)])
def test_each_change_gets_its_verdict_on_top_of_the_last_build(repo, tool, scripts):
    need(tool)
    repo.commit(SOURCES | scripts)
    before = snapshot(repo.root)
    report = repo.analyze(*SLOW)
    assert (report.exit, report["pack"], report["tests"]["total"]) == (0, "java", 2), report.new
    assert {each["symbol"]: each["coverage"] for each in report["crap"]["worst"]} == {"Fee.of": 1, "Cart.total": 1}
    assert sum(run["engine"] in ("compile", "tests") for run in report["runs"]) == 1
    assert snapshot(repo.root) == before

    repo.stage({"app/src/main/java/shop/Rate.java": RISKY.replace("Fee", "Rate")})
    report = repo.analyze("--staged", *SLOW)
    assert (rules(report), report["tests"]["selected"], report["tests"]["total"]) == ({"crap.over_threshold"}, 1, 2)

    repo.stage({"app/src/main/java/shop/Rate.java": None, FEE_FILE: FEE.replace(": 5", ": 6")})
    repo.write({FEE_FILE: FEE})
    assert places(repo.analyze("--staged", *SLOW), "test.failed") == [(TEST_FILE, 5)]

    repo.stage({FEE_FILE: FEE.replace("public class Fee", "class Gone")})
    report = repo.analyze("--staged", *SLOW)
    assert ("core/src/test/java/shop/CoreTest.java", 5) in places(report, "compile.error")
    assert report.failed_gates == ["types", "tests"]


def test_a_rewritten_test_uncovers_a_function_of_another_module(repo):
    need("mvn")
    calls = " + ".join(f"Fee.risky({number})" for number in range(10))
    repo.commit(SOURCES | MAVEN | {FEE_FILE: RISKY, TEST_FILE: junit("CartTest", f"{calls} == 45")})
    repo.stage({TEST_FILE: SOURCES[TEST_FILE]})
    assert places(repo.analyze("--staged", *SLOW), "crap.over_threshold") == [(FEE_FILE, 7)]


def test_a_test_that_ends_its_jvm_fails(repo):
    need("mvn")
    repo.commit(SOURCES | MAVEN | {FEE_FILE: FEE.replace("return", "System.exit(0); return")})
    assert repo.analyze("--only", "tests", *SLOW).failed_gates == ["tests"]


def test_a_short_maven_runs_without_the_optimizing_compiler(repo, tmp_path):
    log, mvn = tmp_path / "log", tmp_path / "bin/mvn"
    mvn.parent.mkdir()
    mvn.write_text(f'#!/bin/sh\necho "$MAVEN_OPTS" > {log}\n')
    mvn.chmod(0o755)
    plugin = "<plugin><artifactId>spotless-maven-plugin</artifactId><goal>check</goal></plugin>"
    repo.commit({"pom.xml": f"<project>{plugin}</project>", "src/main/java/A.java": "class A {}\n"})

    def options(gate):
        repo.analyze("--only", gate, env={"PATH": f"{mvn.parent}:{os.environ['PATH']}", "MAVEN_OPTS": "-Xmx1g"})
        return log.read_text()

    assert options("format") == options("types") == "-XX:TieredStopAtLevel=1 -Xmx1g\n"
    repo.commit({".mvn/maven.config": "-DforkCount=0\n"})
    assert options("types") == "-Xmx1g\n"


def test_a_module_that_exists_only_installed_fails(repo, tmp_path):
    repo.commit(SOURCES | MAVEN)
    installed = tmp_path / "home/.m2/repository/shop/core/1"
    installed.mkdir(parents=True)
    (installed / "_remote.repositories").write_text("core-1.jar>=\ncore-1.pom>=\n")
    repo.stage({"pom.xml": top("app"), "core/pom.xml": None})
    report = repo.analyze("--staged", "--only", "types", env={"HOME": str(tmp_path / "home")})
    assert places(report, "compile.error") == [("app/pom.xml", 1)]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("app/src/main/java/A.java", "app"),
        ("core/src/main/resources/a.txt", "app core reader"),
        ("core/pom.xml", "app core"),
        ("tool/src/main/java/A.java", "alone tool"),
        ("pom.xml", None),
        ("core/notes.txt", None),
    ],
)
def test_what_a_path_reaches(path, expected):
    processor = "<build><path><artifactId>tool</artifactId></path></build>"
    files = MAVEN | {"pom.xml": top("core", "app", "tool", "alone", "reader"), "tool/pom.xml": module("tool")}
    files |= {"alone/pom.xml": module("alone", more=processor), "reader/pom.xml": module("reader")}
    files |= {"reader/src/test/java/T.java": '"../core/src/main/resources"'}
    tree = Tree({name: (FILE, name) for name in files}, lambda name: files[name].encode())
    reached = Reactor(tree, "").reaching(path)
    assert (reached and " ".join(sorted(folder[:-1] for folder in reached))) == expected


@pytest.mark.parametrize(
    ("uses", "statement", "expected"),
    [
        (["app"], "import shop.Fee;", ["shop:1 undeclared"]),
        (["core"], "import static shop.Fee.of; import java.util.List; import org.acme.Thing;", []),
        ([], "import com.google.common.base.*;", ["com.google.common:1 undeclared"]),
        ([], "// import com.google.common.base.Strings;", []),
        (["truth", "converter-gson"], "import com.google.common.truth.Truth; import com.google.gson.Gson;", []),
        (["guava"], "import com.google.common.base.Strings;", []),
        (["spring-boot-starter-web"], "import org.slf4j.Logger;", []),
    ],
)
def test_imports(repo, uses, statement, expected):
    files = SOURCES | MAVEN | {"pom.xml": top("core", "app", "web"), "web/pom.xml": module("web", *uses)}
    assert judge(repo, imports, files | {"web/src/main/java/Web.java": f"{statement}\nclass Web {{}}"}) == expected


def test_the_parts_and_inputs_of_a_gradle_build(repo):
    scripts = {"settings.gradle": "includeBuild '../shared'", "a/build.gradle": "", "own/settings.gradle": ""}
    repo.write({f"java/{name}": text for name, text in scripts.items()})
    assert [answer(repo, PACK, "includes", "java/", f"java/{name}/") for name in ("a", "own")] == [True, False]
    assert {each for each in answer(repo, PACK, "inputs", "java/") if not each.startswith("java/")} == {"shared/"}


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({}, ["com.google.common:1 undeclared"]),
        ({"gradle/libs.versions.toml": 'util = "com.google.guava:guava:33.0"'}, []),
        ({"build.gradle": "dependencies { implementation fileTree('libs') }"}, []),
    ],
)
def test_imports_of_a_gradle_build(repo, scripts, expected):
    files = {"build.gradle": "", "src/main/java/A.java": "import com.google.common.base.Strings;\nclass A {}"}
    assert judge(repo, imports, files | scripts) == expected
