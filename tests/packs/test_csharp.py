"""No NuGet package is used. The tests run in the SDK's own test host, through an adapter of a few lines."""

import json

import pytest

from scorecard.formats import trx
from scorecard.packs.csharp import PACK
from scorecard.packs.csharp.imports import check as imports
from tests.imports.judging import judge
from tests.packs.built import answer, branches, places, rules, snapshot
from tests.support import need

SLOW = "--budget-seconds", "280"
FEE = """\
public static class Fee
{
    public static int Of(int total)
    {
        return total > 100 ? 0 : 5;
    }
}
"""
TEST = """\
public class FeeTests
{
    public void SmallOrdersPay()
    {
        if (Fee.Of(10) != 5) throw new System.Exception("wrong fee");
    }
}
"""
ADAPTER = """\
using System;
using System.Collections.Generic;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

[FileExtension(".dll"), DefaultExecutorUri("executor://one"), ExtensionUri("executor://one")]
public class Adapter : ITestDiscoverer, ITestExecutor
{
    public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink k) {}
    public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) {}
    public void Cancel() {}
    public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle)
    {
        var test = new TestCase("FeeTests.SmallOrdersPay", new Uri("executor://one"), string.Join("", sources));
        var result = new TestResult(test) { Outcome = TestOutcome.Passed };
        try { new FeeTests().SmallOrdersPay(); }
        catch (Exception e) {
            (result.Outcome, result.ErrorMessage, result.ErrorStackTrace) = (TestOutcome.Failed, e.Message, e.StackTrace);
        }
        handle.RecordResult(result);
    }
}
"""  # noqa: E501
# It stands in for coverlet.msbuild: it writes a Cobertura report in which line 5 ran, and lines 9 to 18 did not.
TESTS_PROJECT = """\
<PropertyGroup>
  <IsTestProject>true</IsTestProject><AssemblyName>Shop.TestAdapter</AssemblyName>
  <GenerateDependencyFile>false</GenerateDependencyFile>
</PropertyGroup>
<ItemGroup>
  <ProjectReference Include="..\\..\\src\\Shop\\Shop.csproj" />
  <Reference Include="$(MSBuildExtensionsPath)Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" Private="false" />
</ItemGroup>
<Target Name="Measure" AfterTargets="VSTest" Condition="'$(CollectCoverage)' == 'true'"><!-- coverlet.msbuild -->
  <Copy SourceFiles="sample.xml" DestinationFiles="coverage.cobertura.xml" />
</Target>
"""
LINES = "".join(f'<line number="{number}" hits="{int(number == 5)}"/>' for number in (5, *range(9, 19)))
COBERTURA = f"""<coverage><sources><source>src/</source></sources><packages><package name="Shop"><classes>
<class name="Fee" filename="Shop/Fee.cs"><lines>{LINES}</lines></class></classes></package></packages></coverage>"""

# Work that these tests do not need from MSBuild.
UNNEEDED = (
    "RunAnalyzers EnableNETAnalyzers ProduceReferenceAssembly GenerateAssemblyInfo EnableSourceControlManagerQueries"
)
LEAN = "".join(f"<{name}>false</{name}>" for name in UNNEEDED.split())


@pytest.fixture(autouse=True)
def quick_start(monkeypatch):
    """dotnet's processes end before its optimising compiler has paid for itself."""
    monkeypatch.setenv("DOTNET_TC_CallCounting", "0")
    monkeypatch.setenv("DOTNET_TieredPGO", "0")


def project(more=""):
    framework = "<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>"
    return f'<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>{framework}</PropertyGroup>{more}</Project>'


PROJECTS = {
    "src/Shop/Shop.csproj": project(),
    "src/Other/Other.csproj": project(),
    "tests/Shop.Tests/Shop.Tests.csproj": project(TESTS_PROJECT),
}
SHOP = PROJECTS | {
    "Shop.slnx": "<Solution>" + "".join(f'<Project Path="{path}" />' for path in PROJECTS) + "</Solution>",
    "nuget.config": "<configuration><packageSources><clear /></packageSources></configuration>",
    "Directory.Build.props": f"<Project><PropertyGroup>{LEAN}</PropertyGroup></Project>",
    "Directory.Build.rsp": "-maxCpuCount:1\n",
    ".gitignore": "bin/\nobj/\n",
    "src/Shop/Fee.cs": FEE,
    "src/Other/Other.cs": "class Other {}\n",
    "tests/Shop.Tests/FeeTests.cs": TEST,
    "tests/Shop.Tests/Adapter.cs": ADAPTER,
    "tests/Shop.Tests/sample.xml": COBERTURA,
}


def test_each_change_gets_its_verdict_on_top_of_the_last_build(repo):
    need("dotnet")
    repo.commit(SHOP)
    before = snapshot(repo.root)
    report = repo.analyze(*SLOW)
    assert (report.exit, report["pack"], report["tests"]["total"]) == (0, "csharp", 1), report.new
    assert snapshot(repo.root) == before

    repo.stage({"src/Other/Other.cs": "class Other {\n  int n = nothing;\n}\n"})
    report = repo.analyze("--staged", *SLOW)
    assert (places(report, "compile.error"), report.failed_gates) == ([("src/Other/Other.cs", 2)], ["types", "tests"])

    risky = "    static int Risky(int n)\n    {\n" + branches("if (n == #) return #;") + "return -1; }\n}\n"
    repo.stage({"src/Other/Other.cs": "class Other {}\n", "src/Shop/Fee.cs": FEE[:-2].replace(": 5", ": 6") + risky})
    repo.write({"src/Shop/Fee.cs": FEE})
    assert places(repo.analyze("--staged", *SLOW), "test.failed") == [("tests/Shop.Tests/FeeTests.cs", 5)]

    repo.stage({"src/Shop/Fee.cs": FEE[:-2] + risky})
    assert rules(repo.analyze("--staged", *SLOW)) == {"crap.over_threshold"}


def test_a_change_that_reaches_no_test_project_passes_under_the_testing_platform(repo):
    need("dotnet")
    platform = json.dumps({"test": {"runner": "Microsoft.Testing.Platform"}})
    repo.commit(SHOP | {"global.json": platform, "tests/Shop.Tests/FeeTests.cs": f"// [Fact]\n{TEST}"})
    repo.stage({"src/Other/Other.cs": "class Another {}\n"})
    report = repo.analyze("--staged", "--only", "tests", *SLOW)
    assert (report.exit, report["tests"]["selected"], report["tests"]["total"]) == (0, 0, 1), report.new


def test_without_a_solution_a_project_runs_the_tests_that_use_it(repo):
    need("dotnet")
    repo.commit({path: text for path, text in SHOP.items() if "Other" not in path and path != "Shop.slnx"})
    repo.stage({"src/Shop/Fee.cs": FEE.replace(": 5", ": 6")})
    report = repo.analyze("--staged", "--only", "tests", *SLOW)
    assert places(report, "test.failed") == [("tests/Shop.Tests/FeeTests.cs", 5)]


def test_trx_gives_each_row_and_takes_an_unknown_outcome_for_a_failure():
    report = """\ufeff<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
    <UnitTestResult testId="1" testName="Rows" outcome="Failed"><InnerResults>
      <UnitTestResult testName="Rows (1)" outcome="Passed"/>
      <UnitTestResult testName="Rows (2)" outcome="Failed">
        <Output><ErrorInfo><Message>no</Message></ErrorInfo></Output></UnitTestResult>
    </InnerResults></UnitTestResult>
    <UnitTestResult testId="1" testName="A.B.Slow" outcome="Timeout"/>
    <UnitTestResult testId="1" testName="Off" outcome="NotExecuted"/>
    </Results><TestDefinitions><UnitTest id="1"><TestMethod className="A.B, A"/></UnitTest></TestDefinitions>
    </TestRun>"""
    assert [(case.name, case.status, case.suite) for case in trx.parse(report.encode())] == [
        ("Rows (1)", "passed", "A.B"),
        ("Rows (2)", "failed", "A.B"),
        ("Slow", "failed", "A.B"),
        ("Off", "skipped", "A.B"),
    ]


@pytest.mark.parametrize(
    ("package", "statement", "expected"),
    [
        ("Hangfire", "using Newtonsoft.Json.Linq;", ["Newtonsoft.Json:1 undeclared"]),
        ("Hangfire", "global using static Acme.Time.Clock;", ["Acme.Time:1 undeclared"]),
        ("Hangfire", 'using System.Text; var s = "using Dapper;";', []),
        ("Microsoft.AspNetCore.Mvc.NewtonsoftJson", "using Newtonsoft.Json.Linq;", []),
        (
            'A" /><!-- <PackageReference Include="Dapper" /> --><None Include="a',
            "using Dapper;",
            ["Dapper:1 undeclared"],
        ),
        ("Serilog.AspNetCore", "using Serilog;", []),
    ],
)
def test_imports(repo, package, statement, expected):
    lock = json.dumps({"dependencies": {"net8.0": {"Acme.Time": {"type": "Transitive"}}}})
    manifest = project(f'<ItemGroup><PackageReference Include="{package}" /></ItemGroup>')
    assert judge(repo, imports, {"A.csproj": manifest, "packages.lock.json": lock, "A.cs": statement}) == expected


def test_a_test_project_is_an_input_of_what_it_tests(repo):
    repo.write({path: text for path, text in SHOP.items() if path != "Shop.slnx"})
    assert "tests/Shop.Tests/" in answer(repo, PACK, "inputs", "src/Shop/")
    assert "tests/Shop.Tests/" not in answer(repo, PACK, "inputs", "src/Other/")
    assert not answer(repo, PACK, "claims", "tests/Shop.Tests/")
