# ruff: noqa: E501
"""Changes that a selector can overlook. Each breaks a test in a full run.

A kind has its own package and test files, in a project that holds all of them. `edit` replaces text in a
file; `write` adds or deletes files. A `narrow` kind must be found without running everything.
"""

from dataclasses import dataclass, field


@dataclass
class Kind:
    name: str
    files: dict
    edit: tuple = ()
    write: dict = field(default_factory=dict)
    narrow: bool = True
    located: bool = True  # pytest reports a session fixture's teardown on the last test, whichever that is.

    def path(self, name):
        """Every kind's module has a name of its own, since selection follows names."""
        if name.startswith(("test_", "conftest")):
            return f"tests/{self.name}/{name}"
        return f"src/{self.name}/{name.replace('m.py', f'm_{self.name}.py')}"

    def text(self, source):
        named = (source or "").replace("PKG import m", "PKG import m_ID as m").replace("PKG.m ", "PKG.m_ID ")
        return source and named.replace("PKG", self.name).replace("_ID", f"_{self.name}")

    def base(self):
        return {self.path(name): self.text(source) for name, source in ({"__init__.py": ""} | self.files).items()}

    def change(self):
        files = dict(self.write)
        if self.edit:
            name, old, new = self.edit
            assert old in self.files[name]
            files[name] = self.files[name].replace(old, new, 1)
        return {self.path(name): self.text(source) for name, source in files.items()}


def calls(expression, expected, imports="from PKG import m"):
    return f"{imports}\n\ndef test_it():\n    assert ({expression}) == {expected!r}\n"


def two(first, second, imports="from PKG import m", arguments=""):
    """Two files, so that running the first does not collect the second."""
    return {
        f"test_{letter}.py": f"{imports}\n\ndef test_{letter}({arguments}):\n    {body}\n"
        for letter, body in (("a", first), ("b", second))
    }


HERE = "from pathlib import Path\nHERE = Path(__file__).parent\n"
CHILD = "import os, subprocess, sys\nfrom PKG import m\n"
MAIN = "def word():\n    return 'one'\n\nif __name__ == '__main__':\n    print(word())\n"
POOL = "import multiprocessing\nfrom PKG import m\n"
LEAKS, READS = "def test_leaks():\n    m.SEEN_ID.append(1)\n", "def test_reads():\n    assert m.SEEN_ID\n"
SETS_ONE, SETS_TWO = (f"def test_sets_{n}():\n    m.LAST_ID = {n}\n" for n in (1, 2))
AROUND_CLASS = "import unittest\nfrom PKG import m\nclass TestIt(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls):\n        m.MODE_ID = 2\n    @classmethod\n    def tearDownClass(cls):\n        m.MODE_ID = 1\n    def test_a(self):\n        pass\n    def test_b(self):\n        assert m.MODE_ID == 2\n"
LAZY = two("assert m.get()['a'] == 1", "assert m.get()['b'] == 2")
BUILD = "def build():\n    return {'a': 1, 'b': 2}\n\n"
ASKS_LATE = "import pytest\nfrom PKG import m\n@pytest.fixture(scope='session')\ndef inner():\n    return m.build()\n@pytest.fixture(scope='module')\ndef outer(request):\n    return {0}\ndef test_a(outer):\n    {1}\ndef test_b(outer):\n    assert {1}['b'] == 2"
REBUILD = ("m.py", "'b': 2", "'b': 3")

KINDS = [
    # Files
    Kind("data_edited", {"m.py": HERE + "def f():\n    return (HERE / 'd.txt').read_text()", "d.txt": "1", "test_a.py": calls("m.f()", "1")}, ("d.txt", "1", "2")),
    Kind("markdown_read", {"m.py": HERE + "def f():\n    return (HERE / 'd.md').read_text()", "d.md": "1", "test_a.py": calls("m.f()", "1")}, ("d.md", "1", "2")),
    Kind("only_listed", {"m.py": HERE + "def f():\n    return len(list(HERE.glob('*.md')))", "d.md": "1", "test_a.py": calls("m.f()", 1)}, write={"e.md": "2"}),
    Kind("renamed", {"m.py": HERE + "def f():\n    return [p.name for p in HERE.glob('*.md')]", "d.md": "1", "test_a.py": calls("m.f()", ["d.md"])}, write={"d.md": None, "e.md": "1"}),
    Kind("only_exists", {"m.py": HERE + "def f():\n    return (HERE / 'off.md').exists()", "test_a.py": calls("m.f()", False)}, write={"off.md": "x"}),
    Kind("only_sized", {"m.py": HERE + "def f():\n    return (HERE / 'd.md').stat().st_size", "d.md": "1", "test_a.py": calls("m.f()", 1)}, ("d.md", "1", "12")),
    Kind("resource", {"m.py": "import pkgutil\ndef f():\n    return pkgutil.get_data('PKG', 'd.md')", "d.md": "1", "test_a.py": calls("m.f()", b"1")}, ("d.md", "1", "2")),
    Kind("parameters_from_files", {"d.md": "ok", "m.py": HERE, "test_a.py": "import pytest\nfrom PKG import m\n@pytest.mark.parametrize('p', sorted(m.HERE.glob('*.md')), ids=lambda p: p.name)\ndef test_it(p):\n    assert p.read_text() == 'ok'"}, write={"e.md": "bad"}),
    Kind("read_by_a_pool", {"m.py": HERE, "d.md": "1", "test_a.py": calls("ThreadPoolExecutor().submit((m.HERE / 'd.md').read_text).result()", "1", "from concurrent.futures import ThreadPoolExecutor\nfrom PKG import m")}, ("d.md", "1", "2"), narrow=False),
    Kind("read_by_py_path", {"requirements.txt": "1", "test_a.py": "def test_it(pytestconfig):\n    assert pytestconfig.rootdir.join('src/PKG/requirements.txt').read() == '1'"}, ("requirements.txt", "1", "2")),
    Kind("read_by_a_standard_child", {"m.py": HERE, "d.md": ">>> 1\n1\n", "test_a.py": calls("subprocess.call([sys.executable, '-m', 'doctest', m.HERE / 'd.md'])", 0, CHILD)}, ("d.md", ">>> 1", ">>> 2")),
    Kind("source_as_text", {"m.py": "def f():\n    return 1  # one\n", "test_a.py": calls("'one' in inspect.getsource(m.f)", True, "import inspect\nfrom PKG import m")}, ("m.py", "# one", "# 1")),
    Kind("data_cached", {"m.py": HERE + "import functools\n@functools.lru_cache\ndef get():\n    return eval((HERE / 'd.md').read_text())", "d.md": "{'a': 1, 'b': 2}", **LAZY}, ("d.md", "2", "3")),
    # Definitions
    Kind("constant", {"c.py": "LIMIT_ID = 1", "m.py": "from PKG.c import LIMIT_ID as TOP_ID\ndef f():\n    return TOP_ID", "test_a.py": calls("m.f()", 1)}, ("c.py", "1", "2")),
    Kind("derived_constant", {"m.py": "A_ID = 1\nB_ID = A_ID + 1\ndef f_ID(x=B_ID):\n    return x", "test_a.py": calls("m.f_ID()", 2)}, ("m.py", "= 1", "= 2")),
    Kind("module_passed_on", {"m.py": "A_1 = 1", "c.py": "def pick(it):\n    return getattr(it, 'A_' + str(1))", "test_a.py": calls("c.pick(m_ID)", 1, "from PKG import c, m_ID")}, ("m.py", "= 1", "= 2")),
    Kind("computed_name", {"m.py": "A_1 = 1", "test_a.py": calls("getattr(m, 'A_' + str(1))", 1)}, ("m.py", "= 1", "= 2")),
    Kind("through_globals", {"m.py": "Z_1 = 1\ndef f(n):\n    return globals()['Z_%d' % n]", "test_a.py": calls("m.f(1)", 1)}, ("m.py", "= 1", "= 2")),
    Kind("class_attribute", {"m.py": "class C_ID:\n    size = 1", "test_a.py": calls("m.C_ID().size", 1)}, ("m.py", "1", "2")),
    Kind("field_default", {"m.py": "from dataclasses import dataclass\n@dataclass\nclass C_ID:\n    size: int = 1", "test_a.py": calls("repr(m.C_ID())[-2]", "1")}, ("m.py", "= 1", "= 2")),
    Kind("default", {"m.py": "def f_ID(x=1):\n    return x", "test_a.py": calls("m.f_ID()", 1)}, ("m.py", "=1", "=2")),
    Kind("signature_never_entered", {"m.py": "def f_ID(x):\n    return x", "test_a.py": "import pytest\nfrom PKG import m\ndef test_it():\n    with pytest.raises(TypeError):\n        m.f_ID()"}, ("m.py", "(x)", "(x=1)")),
    Kind("version", {"m.py": "__version__ = '1'", "test_a.py": calls("m.__version__", "1")}, ("m.py", "1", "2")),
    Kind("own_function_of_a_plain_name", {"m.py": "T_ID = []\ndef maketrans(x):\n    T_ID.append(x)\nA_ID = maketrans(1)", "test_a.py": calls("m.T_ID", [1])}, ("m.py", "(1)", "(2)"), narrow=False),
    Kind("re_export", {"__init__.py": "from PKG.m import one_ID as pick_ID", "m.py": "def one_ID():\n    return 1\ndef two_ID():\n    return 2", "test_a.py": calls("PKG.pick_ID()", 1, "import PKG")}, ("__init__.py", "one_ID", "two_ID")),
    Kind("special_method", {"m.py": "class C_ID:\n    size = 1", "test_a.py": calls("bool(m.C_ID())", True)}, ("m.py", "size = 1", "size = 1\n    def __len__(self):\n        return 0")),
    Kind("override", {"m.py": "class B_ID:\n    def f(self):\n        return 1\nclass C_ID(B_ID):\n    x = 1\nclass D_ID(C_ID):\n    y = 1\ndef make():\n    return D_ID()", "test_a.py": calls("m.make().f()", 1)}, ("m.py", "x = 1", "def f(self):\n        return 2")),
    Kind("shadowed_builtin", {"m.py": "def f():\n    return divmod(3, 2)\n", "test_a.py": calls("m.f()", (1, 1))}, ("m.py", "def f", "def divmod(a, b):\n    return 0\ndef f")),
    Kind("unused_but_raises", {"m.py": "A_ID = 1\ndef f():\n    return 1", "test_a.py": calls("m.f()", 1)}, ("m.py", "A_ID = 1", "A_ID = 1 / 0")),
    Kind("docstring", {"m.py": "def f_ID():\n    'one'\n    return 1", "test_a.py": calls("m.f_ID.__doc__", "one")}, ("m.py", "'one'", "'two'")),
    Kind("doctest_text", {"m.py": "A_ID = 1", "test_doc.txt": ">>> from PKG import m\n>>> m.A_ID\n1\n"}, ("m.py", "1", "2"), narrow=False),
    Kind("doctest_edited", {"test_doc.txt": ">>> 1\n1\n"}, ("test_doc.txt", ">>> 1", ">>> 2")),
    Kind("registered_by_base", {"m.py": "ALL_ID = []\nclass B_ID:\n    def __init_subclass__(cls):\n        ALL_ID.append(cls)\nclass C_ID(B_ID):\n    size = 1", "test_a.py": calls("m.ALL_ID[0].size", 1)}, ("m.py", "size = 1", "size = 2"), narrow=False),
    Kind("optional_module", {"m.py": "def f():\n    try:\n        from PKG import extra_ID\n    except ImportError:\n        return 1", "test_a.py": calls("m.f()", 1)}, write={"extra_optional_module.py": "X = 1"}),
    Kind("folder_becomes_a_plugin", {"m.py": "import pkgutil, PKG\ndef f():\n    return len(list(pkgutil.iter_modules(PKG.__path__)))", "sub/notes.dat": "", "test_a.py": calls("m.f()", 1)}, write={"sub/__init__.py": ""}),
    Kind("plugin_discovered", {"m.py": "import pkgutil, PKG\ndef f():\n    return len(list(pkgutil.iter_modules(PKG.__path__)))", "test_a.py": calls("m.f()", 1)}, write={"found.py": "X = 1"}),
    # Functions that change as a whole
    Kind("unreached_yield", {"m.py": "def f_ID(x):\n    if x:\n        x += 1\n    return 1", "test_a.py": calls("m.f_ID(0)", 1)}, ("m.py", "x += 1", "yield x")),
    Kind("unreached_local", {"m.py": "N = 1\ndef f_ID(x):\n    if x:\n        x += 1\n    return N", "test_a.py": calls("m.f_ID(0)", 1)}, ("m.py", "x += 1", "N = 2")),
    Kind("unreached_local_of_an_inner_function", {"m.py": "N = 1\ndef make():\n    def f(x):\n        if x:\n            x += 1\n        return N\n    return f\nf_ID = make()", "test_a.py": calls("m.f_ID(0)", 1)}, ("m.py", "x += 1", "N = 2")),
    Kind("new_else", {"m.py": "def f(x):\n    if x:\n        x += 1\n    return x", "test_a.py": calls("m.f(0)", 0)}, ("m.py", "    return", "    else:\n        x = 5\n    return")),
    Kind("dedented", {"m.py": "def f(x):\n    if x:\n        x += 1\n        x += 2\n    return x", "test_a.py": calls("m.f(0)", 0)}, ("m.py", "        x += 2", "    x += 2")),
    Kind("handler_widened", {"m.py": "def f():\n    try:\n        return {}[1]\n    except ValueError:\n        return 0", "test_a.py": "import pytest\nfrom PKG import m\ndef test_it():\n    with pytest.raises(KeyError):\n        m.f()"}, ("m.py", "ValueError", "KeyError")),
    Kind("empty_body", {"m.py": "def f_ID():\n    'Nothing.'\nTABLE_ID = [f_ID]", "test_a.py": calls("m.TABLE_ID[0]()", None)}, ("m.py", "'Nothing.'", "'Nothing.'\n    return 1")),
    Kind("lambda_table", {"m.py": "T_ID = {\n    1: lambda: 1,\n}", "test_a.py": calls("m.T_ID[1]()", 1)}, ("m.py", "lambda: 1", "lambda: 2")),
    # Other threads and processes
    Kind("thread", {"m.py": MAIN, "test_a.py": calls("ThreadPoolExecutor().submit(m.word).result()", "one", "from concurrent.futures import ThreadPoolExecutor\nfrom PKG import m")}, ("m.py", "one", "two")),
    Kind("child", {"m.py": MAIN, "test_a.py": calls("subprocess.check_output([sys.executable, m.__file__])", b"one\n", CHILD)}, ("m.py", "one", "two")),
    Kind("child_own_env", {"m.py": MAIN, "test_a.py": calls("subprocess.check_output([sys.executable, m.__file__], env={})", b"one\n", CHILD)}, ("m.py", "one", "two")),
    Kind("child_isolated", {"m.py": MAIN, "test_a.py": calls("subprocess.check_output([sys.executable, '-I', m.__file__])", b"one\n", CHILD)}, ("m.py", "one", "two")),
    Kind("child_main_block", {"m.py": MAIN, "test_a.py": calls("subprocess.check_output([sys.executable, m.__file__])", b"one\n", CHILD)}, ("m.py", "print(word())", "print(word())\n    print(2)"), narrow=False),
    Kind("shell", {"m.py": HERE, "d.md": "1", "test_a.py": calls("subprocess.check_output('cat *.md', shell=True, cwd=m.HERE)", b"1", CHILD)}, ("d.md", "1", "2")),
    Kind("cat", {"m.py": HERE, "d.md": "1", "test_a.py": calls("subprocess.check_output(['cat', 'd.md'], cwd=m.HERE)", b"1", CHILD)}, ("d.md", "1", "2")),
    Kind("forked_pool", {"m.py": MAIN, "test_a.py": POOL + "def test_it():\n    with multiprocessing.get_context('fork').Pool(1) as pool:\n        assert pool.apply(m.word) == 'one'"}, ("m.py", "one", "two")),
    Kind("forked", {"m.py": MAIN + "def run():\n    assert word() == 'one'", "test_a.py": POOL + "def test_it():\n    p = multiprocessing.get_context('fork').Process(target=m.run)\n    p.start(); p.join()\n    assert p.exitcode == 0"}, ("m.py", "one", "two")),
    # Shared state
    Kind("lru_helper", {"m.py": BUILD + "import functools\n@functools.lru_cache\ndef get():\n    return build()", **two("m.build(); assert m.get()['a'] == 1", "assert m.get()['b'] == 2")}, REBUILD),
    Kind("singleton", {"m.py": BUILD + "_one_ID = None\ndef get():\n    global _one_ID\n    if _one_ID is None:\n        _one_ID = build()\n    return _one_ID", **LAZY}, REBUILD),
    Kind("dict_cache", {"m.py": BUILD + "_cache_ID = {}\ndef get():\n    if 1 not in _cache_ID:\n        _cache_ID[1] = build()\n    return _cache_ID[1]", **LAZY}, REBUILD),
    Kind("closure_memo", {"m.py": BUILD + "def once(f):\n    box = []\n    def inner():\n        if not box:\n            box.append(f())\n        return box[0]\n    return inner\nget = once(build)", **LAZY}, REBUILD),
    Kind("cached_property", {"m.py": BUILD + "import functools\nclass C:\n    @functools.cached_property\n    def value(self):\n        return build()\nIT_ID = C()\ndef get():\n    return IT_ID.value", **LAZY}, REBUILD),
    Kind("slots_lazy", {"m.py": BUILD + "class C:\n    __slots__ = ('value',)\nIT_ID = C()\ndef get():\n    if not hasattr(IT_ID, 'value'):\n        IT_ID.value = build()\n    return IT_ID.value", **LAZY}, REBUILD),
    Kind("function_attribute", {"m.py": BUILD + "def get():\n    if not hasattr(get, 'value'):\n        get.value = build()\n    return get.value", **LAZY}, REBUILD),
    Kind("default_argument_memo", {"m.py": BUILD + "def get(kept_ID={}):\n    if not kept_ID:\n        kept_ID.update(build())\n    return kept_ID", **LAZY}, REBUILD),
    Kind("class_made_by_a_test", {"m.py": "ALL_ID = []\ndef size():\n    return 1", **two("class C:\n        size = m.size()\n    m.ALL_ID.append(C)", "assert m.ALL_ID[0].size == 1")}, ("m.py", "return 1", "return 2")),
    Kind("counter", {"m.py": "N_ID = 0\ndef step():\n    global N_ID\n    N_ID += 1", **two("m.step()", "assert m.N_ID == 1")}, ("m.py", "+= 1", "+= 2")),
    Kind("limit_used_up", {"m.py": "N_ID = 0\ndef take():\n    global N_ID\n    N_ID += 1\n    return N_ID <= 25", "test_a.py": "import pytest\nfrom PKG import m\n@pytest.mark.parametrize('n', range(25))\ndef test_a(n):\n    assert m.take()"}, write={"test_b.py": calls("m.take()", True)}),
    Kind("class_fixture_of_one_test", {"m.py": BUILD, "test_a.py": "import pytest\nfrom PKG import m\n@pytest.fixture(scope='class')\ndef login(request):\n    request.cls.user_ID = m.build()\nclass TestIt:\n    def test_a(self, login):\n        pass\n    def test_b(self):\n        assert self.user_ID['b'] == 2"}, REBUILD),
    Kind("fixture_asked_for_by_a_fixture", {"m.py": BUILD, "test_a.py": ASKS_LATE.format("request.getfixturevalue('inner')", "outer")}, REBUILD),
    Kind("fixture_asked_for_by_a_factory", {"m.py": BUILD, "test_a.py": ASKS_LATE.format("lambda: request.getfixturevalue('inner')", "outer()")}, REBUILD),
    Kind("cycle_advanced", {"m.py": "import itertools\nHOSTS_ID = itertools.cycle([1, 2])", **two("pass", "assert next(m.HOSTS_ID) == 1")}, ("test_a.py", "pass", "next(m.HOSTS_ID)")),
    Kind("key_renamed", {"m.py": "ON_ID = {'a': True}", **two("pass", "assert 'a' in m.ON_ID")}, ("test_a.py", "pass", "m.ON_ID['b'] = m.ON_ID.pop('a')")),
    Kind("test_leaks_new_folder", two("pass", "assert not os.path.exists('made_ID')", "import os"), ("test_a.py", "pass", "os.mkdir('made_ID')")),
    Kind("registered_class_changed", {"m.py": "ALL_ID = []", **two("pass", "assert m.ALL_ID[-1].size == 1"), "test_0.py": "from PKG import m\ndef test_0():\n    for _ in range(30):\n        class C:\n            size = 1\n        m.ALL_ID.append(C)"}, ("test_a.py", "pass", "m.ALL_ID[-1].size = 2")),
    Kind("class_setup", {"m.py": BUILD, "test_a.py": "import unittest\nfrom PKG import m\nclass TestIt(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls):\n        cls.got = m.build()\n    def test_a(self):\n        assert self.got['a'] == 1\n    def test_b(self):\n        assert self.got['b'] == 2"}, REBUILD),
    Kind("class_stops_cleaning_up", {"m.py": "MODE_ID = 1", "test_a.py": AROUND_CLASS, "test_b.py": calls("m.MODE_ID", 1)}, ("test_a.py", "m.MODE_ID = 1", "pass")),
    Kind("class_leaves_another_value", {"m.py": "MODE_ID = 0", "test_a.py": AROUND_CLASS, "test_b.py": calls("m.MODE_ID", 1)}, ("test_a.py", "m.MODE_ID = 1", "m.MODE_ID = 3")),
    Kind("leak_inside_a_clean_class", {"m.py": "MODE_ID = 1", "test_a.py": AROUND_CLASS}, ("test_a.py", "pass", "m.MODE_ID = 3")),
    Kind("module_stops_cleaning_up", {"test_a.py": "import os, pytest\n@pytest.fixture(scope='module', autouse=True)\ndef on():\n    os.environ['V_ID'] = '1'\n    yield\n    del os.environ['V_ID']\ndef test_a():\n    pass", "test_b.py": calls("'V_ID' in os.environ", False, "import os")}, ("test_a.py", "del os.environ['V_ID']", "pass")),
    Kind("clean_fixture_of_one_test", {"m.py": "MODE_ID = 1", "test_a.py": "import pytest\nfrom PKG import m\n@pytest.fixture(scope='module')\ndef on():\n    m.MODE_ID = 2\n    yield\n    m.MODE_ID = 1\ndef test_a(on):\n    pass\ndef test_b():\n    assert m.MODE_ID == 2"}, ("test_a.py", "= 2\n", "= 3\n")),
    Kind("test_leaks_patch_of_an_object", {"m.py": "import json\nIT_ID = json.JSONEncoder()", **two("pass", "assert m.IT_ID.encode(1) == '1'")}, ("test_a.py", "pass", "m.IT_ID.encode = lambda _: ''")),
    Kind("source_starts_leaking", {"m.py": "BASE_ID = {'a': 1}\ndef merged(extra):\n    out = dict(BASE_ID)\n    out.update(extra)\n    return out", **two("assert m.merged({'a': 2})['a'] == 2", "assert m.BASE_ID['a'] == 1")}, ("m.py", "dict(BASE_ID)", "BASE_ID")),
    Kind("test_leaks_global", {"m.py": "MODE_ID = 1\ndef f():\n    return MODE_ID", **two("pass", "assert m.f() == 1")}, ("test_a.py", "pass", "m.MODE_ID = 2")),
    Kind("test_leaks_function", {"m.py": "def f_ID():\n    return 1", **two("pass", "assert m.f_ID() == 1")}, ("test_a.py", "pass", "m.f_ID = int")),
    Kind("test_leaks_variable", two("pass", "assert 'V_ID' not in os.environ", "import os"), ("test_a.py", "pass", "os.environ['V_ID'] = '1'")),
    Kind("test_leaks_folder", two("pass", "assert os.path.exists('pyproject.toml')", "import os"), ("test_a.py", "pass", "os.chdir('src')"), narrow=False),
    Kind("test_leaks_patch", two("pass", "assert colorsys.rgb_to_hls(0, 0, 0)", "import colorsys\nfrom unittest import mock"), ("test_a.py", "pass", "mock.patch('colorsys.rgb_to_hls', return_value=0).start()"), narrow=False),
    Kind("test_leaks_into_cache", {"m.py": BUILD + "import functools\n@functools.lru_cache\ndef get():\n    return build()", **two("m.get()", "assert m.get()['b'] == 2")}, ("test_a.py", "m.get()", "m.get()['b'] = 5")),
    Kind("test_poisons_cache", {"m.py": "import functools, os\n@functools.lru_cache\ndef get_ID():\n    return os.environ.get('P_ID')", **two("pass", "assert m.get_ID() is None", arguments="monkeypatch")}, ("test_a.py", "pass", "monkeypatch.setenv('P_ID', '1'); m.get_ID()")),
    Kind("test_leaks_into_fixture", {"conftest.py": "import pytest\n@pytest.fixture(scope='session')\ndef shared():\n    return []", **two("pass", "assert not shared", "", "shared")}, ("test_a.py", "pass", "shared.append(1)")),
    Kind("test_leaks_into_database", {"conftest.py": "import pytest, sqlite3\n@pytest.fixture(scope='session')\ndef db():\n    db = sqlite3.connect(':memory:')\n    db.execute('create table t (x)')\n    yield db\n    db.close()", **two("pass", "assert not db.execute('select * from t').fetchall()", "", "db")}, ("test_a.py", "pass", "db.execute('insert into t values (1)')")),
    Kind("test_leaks_file", two("pass", "assert not os.path.exists('left_ID')", "import os"), ("test_a.py", "pass", "open('left_ID', 'w').close()")),
    Kind("leaking_test_moves_later", {"m.py": "SEEN_ID = []", "test_a.py": f"from PKG import m\n{LEAKS}{READS}"}, ("test_a.py", LEAKS + READS, READS + LEAKS)),
    Kind("leaking_tests_swap", {"m.py": "LAST_ID = 0", **two("pass", "assert m.LAST_ID == 2"), "test_a.py": f"from PKG import m\n{SETS_ONE}{SETS_TWO}"}, ("test_a.py", SETS_ONE + SETS_TWO, SETS_TWO + SETS_ONE)),
    Kind("leaked_instance_s_class", {"m.py": "SEEN_ID = []\nclass Base_ID:\n    size = 1\nclass Box_ID(Base_ID):\n    pass", **two("m.SEEN_ID.append(m.Box_ID())", "assert m.SEEN_ID[0].size == 1")}, ("m.py", "size = 1", "size = 2")),
    Kind("test_starts_reading_a_leak", {"m.py": "SEEN_ID = []", **two("m.SEEN_ID.append(1)", "pass")}, ("test_b.py", "pass", "assert not m.SEEN_ID")),
    Kind("deleted_test_was_needed", {"m.py": "SEEN_ID = []", **two("m.SEEN_ID.append(1)", "assert m.SEEN_ID")}, write={"test_a.py": None}),
    Kind("registered_by_another_file", {"m.py": "ALL_ID = []", "p.py": "from PKG import m\nm.ALL_ID.append(1)", "test_a.py": "import PKG.p\ndef test_a():\n    pass", "test_b.py": "from PKG import m\ndef test_b():\n    pass"}, ("test_b.py", "pass", "assert not m.ALL_ID")),
    Kind("test_file_starts_registering", {"m.py": "ALL_ID = []", "p.py": "from PKG import m\nm.ALL_ID.append(1)", **two("pass", "assert not m.ALL_ID")}, ("test_a.py", "import m", "import m, p")),
    Kind("fixture_teardown", {"m.py": "def close():\n    return 1", "conftest.py": "import pytest\nfrom PKG import m\n@pytest.fixture(scope='session')\ndef db():\n    yield\n    m.close()", "test_a.py": "def test_a(db):\n    pass", "test_b.py": "def test_b():\n    pass"}, ("m.py", "1", "1 / 0"), located=False),
    Kind("fixture_folder", {"conftest.py": "import pytest\n@pytest.fixture(scope='session')\ndef d(tmp_path_factory):\n    return tmp_path_factory.mktemp('d')", **two("pass", "assert not list(d.iterdir())", "", "d")}, ("test_a.py", "pass", "(d / 'x').write_text('1')")),
    Kind("variable_set_at_import", two("pass", "assert 'V_ID' not in os.environ", "import os"), ("test_a.py", "import os", "import os\nos.environ['V_ID'] = '1'"), narrow=False),
    Kind("generator_advanced", {"m.py": "IDS_ID = (n for n in range(9))", **two("pass", "assert next(m.IDS_ID) == 0")}, ("test_a.py", "pass", "next(m.IDS_ID)")),
    Kind("still_imported_elsewhere", {"m.py": "A_ID = 1\nB_ID = 2", "user.py": "from PKG.m import B_ID", "test_a.py": calls("m.A_ID", 1), "test_b.py": "import PKG.user\ndef test_b():\n    pass"}, ("m.py", "B_ID", "C_ID")),
    Kind("only_in_hints", {"m.py": "T_ID = int\ndef f_ID(x: T_ID):\n    return x", "test_a.py": calls("typing.get_type_hints(m.f_ID)['x'] is int", True, "import typing\nfrom PKG import m")}, ("m.py", "int", "str")),
    Kind("uncalled_but_refused", {"m.py": "def f():\n    return 1\ndef g():\n    return 2", "test_a.py": calls("m.f()", 1)}, ("m.py", "return 2", "break")),
    Kind("empty_conftest_filled", {"conftest.py": "", "test_a.py": "def test_a():\n    pass"}, write={"conftest.py": "import pytest\n@pytest.fixture(autouse=True)\ndef boom():\n    assert False"}),
    # Classes that are looked into
    Kind("becomes_abstract", {"m.py": "import abc\nclass B_ID(abc.ABC):\n    def close(self):\n        return 1\nclass C_ID(B_ID):\n    x = 1", "test_a.py": calls("m.C_ID().x", 1)}, ("m.py", "    def close", "    @abc.abstractmethod\n    def close")),
    Kind("becomes_property", {"m.py": "class C_ID:\n    def size_ID(self):\n        return 1\ndef make():\n    return C_ID()", "test_a.py": calls("callable(getattr(m.make(), 'si' + 'ze_ID'))", True)}, ("m.py", "    def size", "    @property\n    def size")),
    Kind("docstring_for_a_base", {"m.py": "class B_ID:\n    def __init_subclass__(cls):\n        cls.about = cls.run.__doc__\nclass C_ID(B_ID):\n    def run(self):\n        'one'\n        return 1", "test_a.py": calls("m.C_ID.about", "one")}, ("m.py", "'one'", "'two'")),
    Kind("docstring_by_computed_name", {"m.py": "class B_ID:\n    def about(self, verb):\n        return getattr(self, 'do_' + verb).__doc__\nclass C_ID(B_ID):\n    def do_run(self):\n        'one'\n        return 1", "test_a.py": calls("m.C_ID().about('run')", "one")}, ("m.py", "'one'", "'two'")),
    Kind("docstring_kept", {"c.py": "class B_ID:\n    text = None\n    def about(self):\n        self.text = self.text or type(self).__doc__\n        return self.text", "m.py": "from PKG.c import B_ID\nclass C_ID(B_ID):\n    'one'\nIT_ID = C_ID()", **two("m.IT_ID.about()", "assert m.IT_ID.text == 'one'")}, ("m.py", "'one'", "'two'")),
    Kind("docstring_kept_by_a_helper", {"c.py": "TEXTS_ID = []\ndef keep(text):\n    TEXTS_ID.append(text)", "m.py": "def f_ID():\n    'one'\n    return 1", **two("c.keep(m.f_ID.__doc__)", "assert c.TEXTS_ID == ['one']", "from PKG import m, c")}, ("m.py", "'one'", "'two'")),
    Kind("class_docstring_kept_by_a_helper", {"c.py": "TEXTS_ID = []\ndef keep(text):\n    TEXTS_ID.append(text)", "m.py": "class C_ID:\n    'one'\ndef about():\n    return C_ID().__doc__", **two("c.keep(m.about())", "assert c.TEXTS_ID == ['one']", "from PKG import m, c")}, ("m.py", "'one'", "'two'")),
    Kind("private_method_by_computed_name", {"m.py": "class C_ID:\n    def visit(self, kind):\n        return getattr(self, '_on_' + kind, int)()", "test_a.py": calls("m.C_ID().visit('x')", 0)}, ("m.py", "    def visit", "    def _on_x(self):\n        return 1\n    def visit")),
    Kind("annotation_of_a_field", {"m.py": "import dataclasses, typing\n@dataclasses.dataclass\nclass C_ID:\n    size: int = 1", "test_a.py": calls("m.C_ID(2).size", 2)}, ("m.py", ": int", ": typing.ClassVar[int]")),
    Kind("mixin_loses_what_is_abstract", {"c.py": "class M_ID:\n    x = 1\n    def _run_ID(self):\n        return 1", "m.py": "import abc\nfrom PKG.c import M_ID\nclass B_ID(abc.ABC):\n    @abc.abstractmethod\n    def _run_ID(self): ...\nclass C_ID(M_ID, B_ID):\n    pass", "test_a.py": calls("m.C_ID().x", 1)}, ("c.py", "_run", "_go")),
    Kind("base_gains_a_private_fixture", {"m.py": "import pytest\nclass B_ID:\n    x = 1", "test_a.py": "from PKG import m\nclass TestIt(m.B_ID):\n    def test_it(self):\n        assert self.x == 1"}, ("m.py", "x = 1", "x = 1\n    @pytest.fixture(autouse=True)\n    def _setup(self):\n        self.x = 2")),
    Kind("decorated_on_one_line", {"m.py": "import typing\nA_ID = dict\n@typing.final\nclass C_ID(A_ID): ...", "test_a.py": calls("m.C_ID()", {})}, ("m.py", "dict", "list")),
    # Names that are looked up by a string
    Kind("named_in_a_pickle", {"m.py": HERE + "class Old_ID:\n    pass", "d.txt": "cPKG.m_ID\nOld_ID\n.", "test_a.py": calls("bool(pickle.loads((m.HERE / 'd.txt').read_bytes()))", True, "import pickle\nfrom PKG import m")}, ("m.py", "Old", "New")),
    Kind("named_in_logging_settings", {"m.py": HERE + "LEVEL_ID = 1", "d.txt": "ext://PKG.m_ID.LEVEL_ID", "test_a.py": calls("BaseConfigurator({}).convert((m.HERE / 'd.txt').read_text())", 1, "from logging.config import BaseConfigurator\nfrom PKG import m")}, ("m.py", "LEVEL", "LIMIT")),
    Kind("named_in_an_example", {"m.py": HERE + "A_ID = 1", "d.md": "from PKG.m_ID import A_ID\nassert A_ID == 1", "test_a.py": calls("exec((m.HERE / 'd.md').read_text(), {})", None)}, ("m.py", "= 1", "= 2")),
    Kind("module_kept_from_a_lookup", {"c.py": "A_ID = 1", "m.py": "import importlib\nIT = importlib.import_module('PKG.' + 'c')\ndef f():\n    return IT.A_ID", "test_a.py": calls("m.f()", 1)}, ("c.py", "1", "2")),
    # What runs at import
    Kind("computed_at_import", {"c.py": "def make():\n    return 1", "m.py": "from PKG.c import make\nA_ID = make()", "test_a.py": calls("m.A_ID", 1)}, ("c.py", "1", "2")),
    Kind("chosen_at_import", {"m.py": "def fast():\n    return True\nif fast():\n    def f_ID():\n        return 1\nelse:\n    def f_ID():\n        return 2", "test_a.py": calls("m.f_ID()", 1)}, ("m.py", "True", "False")),
    Kind("instance_made_at_import", {"c.py": "class C_ID:\n    size = 1\ndef make():\n    return [C_ID()]", "m.py": "from PKG.c import make\nALL_ID = make()", "test_a.py": calls("m.ALL_ID[0].size", 1)}, ("c.py", "1", "2")),
    Kind("read_at_import", {"m.py": HERE + "A_ID = (HERE / 'd.txt').read_text()", "d.txt": "1", "test_a.py": calls("m.A_ID", "1")}, ("d.txt", "1", "2")),
    Kind("joins_a_registry", {"c.py": "ALL_ID = []\ndef add(f):\n    ALL_ID.append(f)\n    return f", "m.py": "from PKG.c import add\n@add\ndef one():\n    return 1", "test_a.py": "import PKG.m_ID\ndef test_a():\n    pass", "test_b.py": calls("len(ALL_ID)", 1, "from PKG.c import ALL_ID")}, ("m.py", "@add", "@add\ndef two():\n    return 2\n@add")),
    Kind("given_to_a_library", {"m.py": "import mimetypes\ndef kind():\n    return 'a/b'\nmimetypes.add_type(kind(), '.x_ID')", "test_a.py": "import PKG.m_ID\ndef test_a():\n    pass", "test_b.py": calls("mimetypes.guess_type('f.x_ID')[0]", "a/b", "import mimetypes")}, ("m.py", "a/b", "a/c"), narrow=False),
    Kind("file_given_to_a_library", {"m.py": "import mimetypes, pathlib\nmimetypes.add_type(pathlib.Path('src/PKG/d_ID').read_text(), '.x_ID')", "d_file_given_to_a_library": "a/b", "test_a.py": "import PKG.m_ID\ndef test_a():\n    pass", "test_b.py": calls("mimetypes.guess_type('f.x_ID')[0]", "a/b", "import mimetypes")}, ("d_file_given_to_a_library", "a/b", "a/c"), narrow=False),
    Kind("library_imported_for_another", {"m.py": "import pygments.scanner\nA_ID = 1", "test_a.py": calls("m.A_ID", 1), "test_b.py": calls("hasattr(pygments, 'scanner')", True, "import pygments")}, ("m.py", "import pygments.scanner\n", ""), narrow=False),
    Kind("names_listed_after_a_lookup", {"m.py": "A_ID = 1", "test_a.py": calls("[n for n in dir(importlib.import_module('PKG.' + 'm_ID')) if n[0] != '_']", ["A_names_listed_after_a_lookup"], "import importlib")}, ("m.py", "= 1", "= 1\nB_ID = 2")),
    Kind("kept_by_a_library", {"m.py": "from pkgutil import iter_importer_modules as known\ndef one(*_):\n    return 1\nIT_ID = known.register(complex, one)", "test_a.py": "import PKG.m_ID\ndef test_a():\n    pass", "test_b.py": calls("pkgutil.iter_importer_modules(1j)", 1, "import pkgutil")}, ("m.py", "complex", "bytes"), narrow=False),
    Kind("submodule_imported_for_another", {"m.py": "def f():\n    import wsgiref.headers\n    return 1", **two("m.f()", "assert wsgiref.headers", "import wsgiref\nfrom PKG import m")}, ("m.py", "    import wsgiref.headers\n", "")),
    Kind("only_importer_deleted", {"m.py": "ALL_ID = []", "p.py": "from PKG import m\nm.ALL_ID.append(1)", "test_a.py": "import PKG.p\ndef test_a():\n    pass", "test_b.py": calls("m.ALL_ID", [1])}, write={"test_a.py": None}, narrow=False),
    Kind("autouse_fixture_imported", {"m.py": "import pytest\n@pytest.fixture(autouse=True)\ndef boom_ID():\n    assert False", "conftest.py": "from PKG import m\n", "test_a.py": "def test_a():\n    pass"}, ("conftest.py", "import m\n", "import m\nfrom PKG.m import boom_ID")),
    Kind("fixture_gains_a_parameter", {"conftest.py": "import pytest\n@pytest.fixture(params=[1])\ndef x_ID(request):\n    return request.param", "test_a.py": "def test_a(x_ID):\n    assert x_ID == 1"}, ("conftest.py", "[1]", "[1, 2]")),
    Kind("stored_through_a_star", {"c.py": "OPTIONS_ID = {}", "m.py": "from PKG.c import *\nOPTIONS_ID['a'] = 1", "test_a.py": calls("m.OPTIONS_ID", {"a": 1})}, ("m.py", "= 1", "= 2")),
    Kind("set_at_import", {"m.py": "import contextvars\nV_ID = contextvars.ContextVar('v')\nV_ID.set(1)", "test_a.py": calls("m.V_ID.get()", 1)}, ("m.py", "(1)", "(2)")),
    Kind("module_chosen", {"m.py": "import json, pickle\ndef pick():\n    return json\nIT_ID = pick()", "test_a.py": calls("m.IT_ID.dumps(1)", "1")}, ("m.py", "return json", "return pickle"), narrow=False),
    Kind("cache_filled_at_import", {"m.py": BUILD + "import functools\nget_ID = functools.cache(build)\nA_ID = get_ID()['a']", "test_a.py": calls("m.get_ID()['b']", 2)}, REBUILD),
    Kind("docstring_rewritten", {"m.py": "def old(f):\n    f.__doc__ = 'one'\n    return f\n@old\ndef f_ID():\n    return 1", "test_a.py": calls("m.f_ID.__doc__", "one")}, ("m.py", "'one'", "'two'")),
    Kind("logger_set_up", {"m.py": "import logging\ndef setup():\n    log = logging.getLogger('PKG')\n    log.setLevel(1)\nsetup()", "test_a.py": calls("logging.getLogger('PKG').level", 1, "import logging, PKG.m_ID")}, ("m.py", "(1)", "(2)"), narrow=False),
    Kind("imports_sorted", {"c.py": "ALL_ID = []", "p.py": "from PKG.c import ALL_ID\nALL_ID.append(1)", "q.py": "from PKG.c import ALL_ID\nALL_ID.append(2)", "m.py": "from PKG import q, p", "test_a.py": calls("ALL_ID", [2, 1], "import PKG.m_ID\nfrom PKG.c import ALL_ID")}, ("m.py", "q, p", "p, q")),
    Kind("subclass_removed", {"m.py": "class B_ID:\n    pass\nclass C_ID(B_ID):\n    pass", "test_a.py": calls("len(m.B_ID.__subclasses__())", 1)}, ("m.py", "class C_ID(B_ID):\n    pass", "")),
    Kind("loaded_by_its_path", {"c.py": "A_ID = 1", "test_a.py": calls("it.A_ID", 1, "import importlib.util as u\nspec = u.spec_from_file_location('x', 'src/PKG/c.py')\nit = u.module_from_spec(spec)\nspec.loader.exec_module(it)")}, ("c.py", "1", "2")),
    Kind("test_written_twice", {"test_a.py": "def test_a():\n    pass\ndef test_b():\n    pass\n"}, ("test_a.py", "def test_b():\n    pass\n", "def test_b():\n    pass\ndef test_a():\n    assert False\n")),
    # What a new test leaves in a library, and what native code reads
    Kind("test_leaks_patch_of_a_class", two("pass", "assert __import__('netrc').NetrcParseError('a').lineno is None", ""), ("test_a.py", "pass", "__import__('netrc').NetrcParseError.__init__ = lambda *_: None"), narrow=False),
    Kind("test_leaks_loop", two("pass", "assert not asyncio.get_event_loop().is_closed()", "import asyncio"), ("test_a.py", "pass", "asyncio.get_event_loop().close()")),
    Kind("read_by_native_code", {"m.py": HERE + "import ctypes\ndef f(name):\n    return ctypes.CDLL(None).access(bytes(HERE / f'{name}.bin_ID'), 0)", "d.bin_read_by_native_code": "1", "test_a.py": calls("m.f('d')", 0)}, write={"d.bin_read_by_native_code": None}),
    Kind("native_code_in_a_named_folder", {"m.py": HERE + "import ctypes\ndef f(name):\n    return ctypes.CDLL(None).access(bytes(HERE / 'top_ID' / name / name), 0)", "top_native_code_in_a_named_folder/d/d": "1", "test_a.py": calls("m.f('d')", 0)}, write={"top_native_code_in_a_named_folder/d/d": None}),
    Kind("native_code_in_a_found_folder", {"m.py": HERE + "import ctypes\ndef f(name):\n    return [ctypes.CDLL(None).access(bytes(p / f'{name}.bin_ID'), 0) for p in HERE.glob('v*')]", "v1/d.bin_native_code_in_a_found_folder": "1", "v1/other": "", "test_a.py": calls("m.f('d')", [0])}, write={"v1/d.bin_native_code_in_a_found_folder": None}),
    Kind("new_doctest_file", {}, write={"test_usage.txt": ">>> 1\n2\n"}),
    # pytest itself
    Kind("skip_removed", {"test_a.py": "import pytest\n@pytest.mark.skip\ndef test_it():\n    assert False"}, ("test_a.py", "@pytest.mark.skip\n", "")),
    Kind("skip_condition", {"m.py": "OFF_ID = True", "test_a.py": "import pytest\nfrom PKG import m\n@pytest.mark.skipif(m.OFF_ID, reason='off')\ndef test_it():\n    assert False"}, ("m.py", "True", "False")),
    Kind("module_skip", {"m.py": "def off():\n    return True", "test_a.py": "import pytest\nfrom PKG import m\nif m.off():\n    pytest.skip('off', allow_module_level=True)\ndef test_it():\n    assert False"}, ("m.py", "True", "False")),
    Kind("parameter_same_id", {"test_a.py": "import pytest\n@pytest.mark.parametrize('x', [[1]])\ndef test_it(x):\n    assert x == [1]"}, ("test_a.py", "[[1]]", "[[2]]")),
    Kind("new_setup", {"test_a.py": "class TestIt:\n    x = 1\n    def test_it(self):\n        assert self.x == 1"}, ("test_a.py", "x = 1", "x = 1\n    def setup_method(self):\n        self.x = 2")),
    Kind("fixture_overridden", {"conftest.py": "import pytest\n@pytest.fixture\ndef x():\n    return 1", "test_a.py": "import pytest\ndef test_it(x):\n    assert x == 1"}, ("test_a.py", "def test_it", "@pytest.fixture\ndef x():\n    return 2\ndef test_it")),
    Kind("mixin_gains_test", {"m.py": "class Base_ID:\n    def test_a(self):\n        pass", "test_a.py": "from PKG import m\nclass TestIt(m.Base_ID):\n    pass"}, ("m.py", "        pass", "        pass\n    def test_b(self):\n        assert False")),
    Kind("test_in_a_new_folder", {}, write={"test_deep/er/test_new.py": "def test_it():\n    assert False"}),
    Kind("new_test_file", {}, write={"test_new.py": "def test_it():\n    assert False"}),
]  # fmt: skip

PROJECT = {
    ".gitignore": "__pycache__/\n",
    "README.md": "# Kinds\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\naddopts = "--import-mode=importlib"\n',
} | {path: text for kind in KINDS for path, text in kind.base().items()}
