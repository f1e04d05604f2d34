"""A random project whose tests pin what its functions return, and random edits to it."""

import copy
import subprocess
import sys

FUNCTIONS, MODULES = 9, 3
WRAPPERS = "plain lru_cache singleton method at_import registry instance private docstring lookup choice".split()
EDITS = "replace replace insert delete constant data wrap default default test undo".split()
SHARED = """\
TABLE = {}

def listed(name):
    def add(function):
        TABLE[name] = function(1)
        return function
    return add
"""


class Project:
    def __init__(self, chance):
        self.chance = chance
        self.constants = [chance.randrange(5) for _ in range(MODULES)]
        self.data = "3"
        self.functions = [self._function(number) for number in range(FUNCTIONS)]
        self.tests = [self._test() for _ in range(12)]
        self.padding = [0] * MODULES
        self.earlier = []

    def _function(self, number):
        body = [self._statement(number) for _ in range(self.chance.randint(1, 4))]
        return {"wrapper": self.chance.choice(WRAPPERS), "default": 0, "body": body}

    def _statement(self, number):
        """Functions call only earlier ones, and keep their results small so that some edits change nothing."""
        chance, small = self.chance, self.chance.randrange(4)
        callee = chance.randrange(number) if number else None
        call = f"{self._name(callee)}(x % 3)" if callee is not None else "1"
        value = chance.choice([small, call, call, f"LIMIT{number * MODULES // FUNCTIONS}", "int(DATA.read_text())"])
        return chance.choice(
            [
                f"x = (x + {value}) % 4",
                f"if x == {small}:\n        x = {value}",
                f"if x > {small}:\n        return {value}",
                f"for _ in range(x % 2):\n        x = {value}\n    else:\n        x += 1",
                f"try:\n        x = 4 // (x - {small})\n    except ZeroDivisionError:\n        x = {value}",
            ]
        )

    def _name(self, number):
        return f"f{number}"

    def _test(self):
        chance = self.chance
        return {
            "calls": chance.randrange(FUNCTIONS),
            "x": chance.randrange(4),
            "file": chance.randrange(4),
            "pin": None,
        }

    def edit(self):
        chance, number = self.chance, self.chance.randrange(FUNCTIONS)
        self.earlier.append(copy.deepcopy((self.functions, self.constants, self.data)))
        function = self.functions[number]
        position = chance.randrange(len(function["body"]))
        match chance.choice(EDITS):
            case "replace":
                function["body"][position] = self._statement(number)
            case "insert":
                function["body"].insert(position + chance.randrange(2), self._statement(number))
            case "delete":
                function["body"][position] = "pass"
            case "constant":
                self.constants[number % MODULES] = chance.randrange(5)
            case "data":
                self.data = str(chance.randrange(4))
            case "wrap":
                function["wrapper"] = chance.choice(WRAPPERS)
            case "default":
                function["default"] = chance.randrange(3)
            case "test":
                self.tests[chance.randrange(len(self.tests))] = self._test()
            case "undo":
                self.functions, self.constants, self.data = copy.deepcopy(chance.choice(self.earlier))
        self.padding[chance.randrange(MODULES)] = chance.randrange(3)

    def _source(self, number):
        function, name = self.functions[number], self._name(number)
        default = function["default"]
        body = "".join(f"    {statement}\n" for statement in function["body"]) + "    return x\n"
        added = 0 if function["wrapper"] in ("instance", "private", "docstring", "lookup") else default
        core = f"def core{number}(x, y={added}):\n    x += y\n{body}"
        return (
            core
            + {
                "plain": f"def {name}(x):\n    return core{number}(x)\n",
                "lru_cache": f"@functools.lru_cache\ndef {name}(x):\n    return core{number}(x)\n",
                "singleton": f"KEPT{number} = []\ndef {name}(x):\n    if not KEPT{number}:\n"
                f"        KEPT{number}.append(core{number}(1))\n    return KEPT{number}[0]\n",
                "method": f"class C{number}:\n    def go(self, x):\n        return core{number}(x)\n"
                f"def {name}(x):\n    return C{number}().go(x)\n",
                "at_import": f"GOT{number} = core{number}(2)\ndef {name}(x):\n    return GOT{number}\n",
                "registry": f"@shared.listed({number})\ndef entry{number}(x):\n    return core{number}(x)\n"
                f"def {name}(x):\n    return shared.TABLE[{number}]\n",
                "instance": f"class C{number}:\n    size = {default}\ndef make{number}():\n    return [C{number}()]\n"
                f"IT{number} = make{number}()\ndef {name}(x):\n    return core{number}(IT{number}[0].size)\n",
                "private": f"class C{number}:\n    def _on{default}(self, x):\n        return core{number}(x)\n"
                f"def {name}(x):\n    return getattr(C{number}(), f'_on{{x}}', int)(x)\n",
                "docstring": f"class C{number}:\n    def go(self):\n        '{default}'\n        return 0\n"
                f"def {name}(x):\n    return core{number}(int(getattr(C{number}, 'g' + 'o').__doc__))\n",
                "lookup": f"V{number}X = {default}\ndef {name}(x):\n"
                f"    return core{number}(pkgutil.resolve_name(__name__ + ':V{number}' + 'X'))\n",
                "choice": f"if core{number}(0) % 2:\n    def {name}(x):\n        return x\n"
                f"else:\n    def {name}(x):\n        return 3\n",
            }[function["wrapper"]]
        )

    def _module(self, module):
        size = FUNCTIONS // MODULES
        imports = "".join(
            f"from app.m{number // size} import {self._name(number)}\n" for number in range(module * size)
        )
        head = f"import functools, pathlib, pkgutil\nfrom app import shared\n{imports}"
        head += "DATA = pathlib.Path(__file__).with_name('data.md')\n"
        functions = "".join(self._source(number) for number in range(module * size, (module + 1) * size))
        return "# Moved\n" * self.padding[module] + f"{head}LIMIT{module} = {self.constants[module]}\n{functions}"

    def _call(self, test):
        return f"m{test['calls'] * MODULES // FUNCTIONS}.{self._name(test['calls'])}({test['x']})"

    def _test_source(self, number, test):
        expected = "is not None" if test["pin"] is None else f"== {test['pin']}"
        return f"def test_{number}():\n    assert {self._call(test)} {expected}\n"

    def files(self):
        files = {f"app/m{module}.py": self._module(module) for module in range(MODULES)}
        files |= {
            "app/__init__.py": "",
            "app/shared.py": SHARED,
            "app/data.md": self.data,
            "pytest.ini": "[pytest]\n",
            ".gitignore": "__pycache__\n",
        }
        for file in range(4):
            tests = [(number, test) for number, test in enumerate(self.tests) if test["file"] == file]
            modules = sorted({self._call(test)[:2] for _, test in tests})
            imports = "".join(f"from app import {module}\n" for module in modules)
            files[f"tests/test_{file}.py"] = imports + "".join(self._test_source(*each) for each in tests)
        return files

    def pin(self, root):
        """Make the tests expect what the code under `root` returns now."""
        code = f"from app import m0, m1, m2; print({', '.join(map(self._call, self.tests))})"
        for test, value in zip(
            self.tests, subprocess.check_output([sys.executable, "-Bc", code], cwd=root).split(), strict=True
        ):
            test["pin"] = value.decode()
