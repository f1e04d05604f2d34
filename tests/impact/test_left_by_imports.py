# ruff: noqa: E501
"""A module that is imported again selects only the users of what comes out different: of its models and in registries."""

import pytest
from pytest import param

from tests.impact.test_frameworks import PROJECTS, edit, judge, module, recorded  # noqa: F401
from tests.impact.test_plugins import ran

SCHEMAS = """\
from typing import Annotated
from pydantic import BaseModel, Field, field_validator
from shop.rules import longest, on, registered, shows
class User(BaseModel):
    name: Annotated[str, Field(max_length=longest())]
    @field_validator("name")
    @classmethod
    def plain(cls, name):
        return name
class Item(BaseModel):
    price: int = 1
@registered
def fee(amount=1):
    return amount
on("saved", lambda: 1)
shows(int)
"""
RULES = "import functools\n@functools.singledispatch\ndef show(it):\n    return ''\ndef shows(kind):\n    show.register(kind, str)\nHOOKS = {'saved': [], 'lost': []}\ndef on(event, hook):\n    HOOKS[event].append(hook)\nHANDLERS = {}\ndef longest():\n    return 5\ndef registered(handler):\n    HANDLERS[handler.__name__] = handler\n    return handler\n"
LEFT = PROJECTS["left"] = {
    "pytest.ini": "[pytest]\npythonpath = .\naddopts = -p no:django\n",
    "shop/rules.py": RULES,
    "shop/schemas.py": SCHEMAS,
    "tests/test_a.py": module("user", "User(name='abcde')", "from shop.schemas import Item, User") + module("item", "assert Item().price == 1"),
    "tests/test_c.py": module("hooks", "assert HOOKS['saved']", "import shop.schemas\nfrom shop.rules import HOOKS, show") + module("show", "assert show(1)"),
    "tests/test_b.py": module("handlers", "assert list(HANDLERS) == ['fee']", "import inspect, shop.schemas\nfrom shop.rules import HANDLERS") + module("looks", "assert len(inspect.signature(HANDLERS['f' + 'ee']).parameters) == 1"),
}  # fmt: skip


@pytest.mark.parametrize(("change", "fails"), [
    param(edit(LEFT, "shop/rules.py", "5", "4"), "test_user", id="a limit that is computed at import"),
    param(edit(LEFT, "shop/rules.py", "__name__]", "__name__.upper()]"), "test_handlers", id="another key in a registry"),
    param(edit(LEFT, "shop/rules.py", "    HANDLERS[handler.__name__] = handler\n", ""), "test_handlers", id="nothing joins it"),
    param(edit(LEFT, "shop/schemas.py", '"saved"', '"lost"'), "test_hooks", id="another part of a registry"),
    param(edit(LEFT, "shop/schemas.py", "shows(int)", "shows(str)"), "test_show", id="a function that dispatches by type"),
    param(edit(LEFT, "shop/schemas.py", "amount=1", "amount=1, *more"), "test_looks", id="a function that it holds"),
])  # fmt: skip
def test_a_breaking_change_is_caught(judge, change, fails):  # noqa: F811
    report = judge("left", change)
    assert fails in [finding["symbol"] for finding in report["findings"]], report["tests"]


@pytest.mark.parametrize(("change", "reached"), [
    param(edit(LEFT, "shop/schemas.py", "class Item", "class New(BaseModel):\n    size: int\nclass Item"), set(), id="a new model"),
    param(edit(LEFT, "shop/schemas.py", "int = 1", "float = 1"), {"test_item"}, id="a field of one model"),
    param(edit(LEFT, "shop/rules.py", "5", "2 + 3"), set(), id="the same limit"),
])  # fmt: skip
def test_what_comes_out_the_same_selects_nothing(judge, change, reached):  # noqa: F811
    assert ran(judge("left", change)) == reached | {"test_show"}  # No digest shows what a dispatcher holds.


def test_a_module_that_is_found_to_be_affected_only_after_its_import(judge):  # noqa: F811
    PROJECTS["late"] = {
        "pytest.ini": LEFT["pytest.ini"],
        "shop/adding.py": "from shop.names import add\nfrom shop import z\nadd(z.NAME)\n",
        "shop/names.py": "NAMES = []\ndef add(name):\n    NAMES.append(name)\n",
        "shop/z.py": "def name():\n    return 'a'\nNAME = name()\n",
        "tests/test_a.py": module("loads", "pass", "import shop.adding"),
        "tests/test_b.py": module("names", "assert NAMES == ['a']", "from shop.names import NAMES"),
    }
    files = PROJECTS["late"]
    report = judge(
        "late",
        edit(files, "shop/adding.py", "add(z.NAME)", "add(z.NAME)\nSPARE = 1") | edit(files, "shop/z.py", "'a'", "'b'"),
    )
    assert [finding["symbol"] for finding in report["findings"]] == ["test_names"], report["tests"]
