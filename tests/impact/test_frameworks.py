# ruff: noqa: E501
"""Changes whose effect on a test passes through a framework, where no line of the project shows it."""

import shutil

import pytest
from pytest import param

from tests.impact.test_kinds import staged
from tests.impact.test_plugins import ran
from tests.pythons import NEW, shared_venv
from tests.support import Repo

LIBRARIES = ("pytest", "pytest-django", "django", "fastapi", "sqlalchemy", "cachetools", "pyyaml", "jinja2")


def module(name, body, head="", arguments=""):
    return f"{head}\n\ndef test_{name}({arguments}):\n    {body}\n"


DEPENDENCIES = """\
from __future__ import annotations
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated
import cachetools
from fastapi import Query

Limit = Annotated[int, Query(le=100)]

class Page:
    def __init__(self, limit: Limit = 10):
        self.limit = limit

@dataclass
class Address:
    "Where."
    city: str

@lru_cache
def settings():
    return {"name": "shop", "size": 10}

@cachetools.cached(cachetools.TTLCache(9, 999))
def rates():
    return {"a": 1, "b": 2}
"""
ROUTES = """\
import asyncio
from typing import Annotated
from fastapi import Depends, FastAPI
from pydantic import BaseModel
from shop.needs import Address, Page, settings

app = FastAPI()

class User(BaseModel):
    address: Address

@app.get("/page")
def page(given: Annotated[Page, Depends()]): ...

@app.get("/size")
def size(given: Annotated[dict, Depends(settings)]):
    return given["size"]

def get(path):
    sent = []
    async def send(message):
        sent.append(message)
    asyncio.run(app({"type": "http", "method": "GET", "path": path, "headers": [], "query_string": b""}, None, send))
    return sent[-1]["body"]
"""
SEEDED = """\
import pytest
from shop.db import run

@pytest.fixture(scope="module")
def rows():
    run("insert into t values (1)")
    yield
    run("delete from t")

def test_seeded(rows):
    assert 1
"""
API = {
    "pytest.ini": "[pytest]\npythonpath = .\naddopts = -p no:django\n",
    "shop/needs.py": DEPENDENCIES,
    "shop/api.py": ROUTES,
    "shop/db.py": "import sqlalchemy\nENGINE = sqlalchemy.create_engine('sqlite://')\ndef run(sql):\n    with ENGINE.begin() as db:\n        return db.exec_driver_sql(sql).rowcount\nrun('create table t (x)')\n",
    "tests/test_a.py": module("starts", "get('/')", "from shop.api import get") + module("first", "get('/size'), rates()", "from shop.needs import rates"),
    "tests/test_c.py": module("size", "assert get('/size') == b'10'", "from shop.api import get") + module("rate", "assert rates()['b'] == 2", "from shop.needs import rates"),
    "tests/test_d.py": module("limit", "assert '100' in str(app.openapi())", "from shop.api import User, app") + module("schema", "assert 'Where' in str(User.model_json_schema())"),
    "tests/test_e.py": SEEDED,
    "shop/pages.py": "import jinja2\nENV = jinja2.Environment(loader=jinja2.FileSystemLoader(['own', 'base']))\ndef page(name):\n    return ENV.get_template(name + '.html').render()\n",
    "base/login.html": "one two",
    "tests/test_g.py": module("one", "assert 'one' in page('login')", "from shop.pages import page") + module("two", "assert 'two' in page('login')"),
    "tests/test_f.py": module("empty", "with ENGINE.connect() as db: assert not db.exec_driver_sql('select * from t').all()", "from shop.db import ENGINE") + module("yaml", "assert yaml.safe_dump([None]) == '- null\\n'", "import yaml"),
}  # fmt: skip
DJANGO = {
    "pytest.ini": "[pytest]\npythonpath = .\nDJANGO_SETTINGS_MODULE = shop.settings\n",
    "static/img/logo.png": "",
    "tests/test_g.py": module("logo", "from django.conf import settings; assert not ctypes.CDLL(None).access(f'{settings.STATICFILES_DIRS[0]}/img/{\"lo\"}go.{\"png\"}'.encode(), 0)", "import ctypes") + module("no_icon", "assert not finders.find('img/ic' + 'on.png')", "from django.contrib.staticfiles import finders"),
    "shop/settings.py": "SECRET_KEY = 'x'\nSTATIC_URL = '/static/'\nSTATICFILES_DIRS = ['static']\nINSTALLED_APPS = ['shop']\nROOT_URLCONF = 'shop.urls'\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\nMIDDLEWARE = ['django.middleware.security.SecurityMiddleware']\nAUTH_PASSWORD_VALIDATORS = [{'NAME': 'shop.rules.Long'}]\nTEMPLATES = [{'BACKEND': 'django.template.backends.django.DjangoTemplates', 'APP_DIRS': True, 'OPTIONS': {'builtins': ['shop.tags']}}]\n",
    "shop/rules.py": "LEAST = 3\nclass Long:\n    def __init__(self):\n        self.least = LEAST\n    def validate(self, word, user):\n        assert len(word) >= self.least\n",
    "shop/tags.py": "from django.template import Library, base\nregister = Library()\n@register.tag\ndef words(parser, token):\n    return base.TextNode('one two')\n",
    "shop/templates/page.html": "{% words %}",
    "tests/test_e.py": module("long", "validate_password('a' * 20)", "from django.contrib.auth.password_validation import validate_password") + module("short", "validate_password('abcd')"),
    "tests/test_f.py": module("first_word", "assert 'one' in render_to_string('page.html')", "from django.template.loader import render_to_string") + module("second_word", "assert 'two' in render_to_string('page.html')"),
    "shop/models.py": "from django.db import models\nclass Item(models.Model):\n    name = models.CharField(max_length=9)\ndef shout(instance, **_):\n    instance.name = instance.name.upper()\nmodels.signals.pre_save.connect(shout, Item)\n",
    "shop/urls.py": "from django.http import HttpResponse\nfrom django.urls import path\nfrom django.views.decorators.cache import cache_page\n@cache_page(999)\ndef home(request):\n    return HttpResponse('one two')\nfrom django.views.generic import TemplateView\nclass About(TemplateView):\n    template_name = 'about.html'\nurlpatterns = [path('', home), path('about', About.as_view()), path('us', TemplateView.as_view(template_name='about.html'))]\n",
    "shop/templates/about.html": "a shop",
    "tests/test_h.py": module("about", "assert b'a' in client.get('/about').content", arguments="client") + module("us", "assert b'shop' in client.get('/us').content", arguments="client"),
    "tests/test_b.py": module("one", "assert b'one' in client.get('/').content", arguments="client") + module("two", "assert b'two' in client.get('/').content", arguments="client"),
    "tests/test_c.py": module("saved", "assert Item.objects.create(name='a').name * Item.objects.count() == 'A'", "from shop.models import Item", "db"),
    "tests/test_d.py": module("english", "assert gettext('Yes') == 'Yes'", "from django.utils.translation import gettext"),
}  # fmt: skip
CLASS = "from django.test import TestCase\nfrom shop.models import Item\nclass TestNew(TestCase):\n    @classmethod\n    def {}(cls):\n        Item.objects.create()\n        super().{}()\n    def test_new(self):\n        pass\n"
PROJECTS = {"api": API, "django": DJANGO}


def edit(files, path, old, new):
    assert old in files[path]
    return {path: files[path].replace(old, new, 1)}


def new_test(body, head, arguments=""):
    return {"tests/test_0.py": module("new", body, head, arguments)}


@pytest.fixture(scope="module")
def recorded():
    return {}


@pytest.fixture
def judge(recorded, tmp_path, tmp_path_factory, monkeypatch):
    for name, value in shared_venv(tmp_path_factory, NEW, *LIBRARIES).items():
        monkeypatch.setenv(name, value)

    def judged(project, change):
        if project not in recorded:
            first = Repo(tmp_path_factory.mktemp(project))
            first.commit({".gitignore": "__pycache__/\n", "shop/__init__.py": ""} | PROJECTS[project])
            assert [each["message"] for each in staged(first)["findings"]] == []
            recorded[project] = first.root
        repo = Repo(shutil.copytree(recorded[project], tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")))
        repo.stage(change)
        return staged(repo)

    return judged


@pytest.mark.parametrize(("project", "change", "fails", "reason"), [
    param("api", edit(API, "shop/needs.py", "le=100", "le=20"), "test_limit", "`Limit` changed", id="a type in an injected class"),
    param("api", edit(API, "shop/needs.py", "Where", "Place"), "test_schema", "the docstring of `Address`", id="a docstring in a schema"),
    param("api", edit(API, "shop/needs.py", '"size": 10', '"size": 20'), "test_size", "in `settings`", id="a cached dependency"),
    param("api", edit(API, "shop/needs.py", '"b": 2', '"b": 3'), "test_rate", "shares `rates`", id="a library's memoizer"),
    param("api", edit(API, "tests/test_e.py", 'run("delete from t")', "pass"), "test_empty", "in `rows`", id="a module leaves rows"),
    param("api", new_test("yaml.SafeDumper.add_representer(type(None), lambda it, _: it.represent_str(''))", "import yaml"), "test_yaml", "yaml_representers", id="a library's table"),
    param("api", {"own/login.html": "one"}, "test_two", "own/login.html was added", id="a template is overridden"),
    param("django", edit(DJANGO, "shop/rules.py", "= LEAST", "= 9"), "test_short", "in `Long.__init__`", id="an object that a library keeps"),
    param("django", edit(DJANGO, "shop/rules.py", "= 3", "= 9"), "test_short", "`LEAST` changed", id="a constant in such an object"),
    param("django", edit(DJANGO, "shop/tags.py", "one two", "one"), "test_second_word", "in `words`", id="a tag in a cached template"),
    param("django", {"shop/templates/about.html": "a store"}, "test_us", "about.html changed", id="a template that a route names"),
    param("django", edit(DJANGO, "shop/urls.py", "one two", "one"), "test_two", "shares the cache key", id="a cached page"),
    param("django", new_test("activate('de')", "from django.utils.translation import activate"), "test_english", "Django's active language", id="language"),
    param("django", new_test("settings.SECURE_SSL_REDIRECT = True", "from django.conf import settings"), "test_one", "the setting SECURE_SSL_REDIRECT", id="setting"),
    param("django", new_test("models.signals.pre_save.disconnect(shout, Item)", "from shop.models import *", "db"), "test_saved", "the receivers of `pre_save`", id="signal"),
    param("django", {"tests/test_0.py": CLASS.replace("{}", "setUpClass")}, "test_saved", "shares a database", id="a class leaves rows"),
    param("django", {"static/img/logo.png": None}, "test_logo", "logo.png was deleted", id="a static file that native code reads"),
    param("django", {"static/img/icon.png": ""}, "test_no_icon", "icon.png", id="a static file that Django looks for"),
])  # fmt: skip
def test_a_breaking_change_is_caught(judge, project, change, fails, reason):
    report = judge(project, change)
    assert fails in [finding["symbol"] for finding in report["findings"]], report["tests"]
    assert reason in " ".join([report["tests"]["reason"], *map(str, report["tests"]["ran"])])


@pytest.mark.parametrize("change", [
    param({"tests/test_0.py": CLASS.replace("{}", "setUpTestData")}, id="rows in the class's transaction"),
    param(new_test("settings.SECURE_SSL_REDIRECT = True", "", "settings"), id="a setting that is put back"),
])  # fmt: skip
def test_what_django_puts_back_links_no_other_test(judge, change):
    assert ran(judge("django", change)) == {"test_new"}


def test_a_template_that_a_view_class_names_selects_only_those_that_render_it(judge):
    assert ran(judge("django", {"shop/templates/about.html": "a good shop"})) == {"test_about", "test_us"}


def test_a_static_file_selects_only_the_users_of_django_s_static_settings(judge):
    selected = ran(judge("django", {"static/img/new.png": ""}))
    assert "test_logo" in selected and "test_one" not in selected
