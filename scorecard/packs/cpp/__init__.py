"""C and C++, built by CMake or Make."""

from scorecard.job import late
from scorecard.job.pack import Pack

UNITS = (".c", ".cc", ".cpp", ".cxx", ".c++")
HEADERS = (".h", ".hh", ".hpp", ".hxx", ".ipp", ".inl", ".tpp")
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

PACK = Pack(
    name="cpp",
    markers=("CMakeLists.txt", *MAKEFILES, "configure", "configure.ac"),
    suffixes=(*UNITS, *HEADERS),
    checks={
        "compile": late("scorecard.packs.cpp.checks:types"),
        "tests": late("scorecard.packs.cpp.checks:tests"),
        "lint": late("scorecard.packs.cpp.lint:check"),
    },
    functions=late("scorecard.packs.cpp.complexity:functions"),
    claims=late("scorecard.packs.cpp.project:claims"),
    includes=late("scorecard.packs.cpp.project:includes"),
    inputs=late("scorecard.packs.cpp.project:inputs"),
    tools=late("scorecard.packs.cpp.project:tools"),
    declarations=late("scorecard.packs.cpp.declarations:declared"),
    weakening="scorecard.packs.cpp.weakening",
    fixers="scorecard.packs.cpp.formatters",
    outside=(".clang-tidy", ".clang-format"),
)
