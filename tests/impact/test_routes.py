# ruff: noqa: E501
"""A change to Django's routes, or to a view, selects the tests that come to those routes."""

import pytest
from pytest import param

from tests.impact.test_frameworks import PROJECTS, edit, judge, module, recorded  # noqa: F401
from tests.impact.test_plugins import ran

VIEWS = '''\
from django.http import HttpResponse
from django.views import View
from shop.forms import Size
from shop.guards import guard
def home(request):
    return HttpResponse("home")
@guard("x")
def secret(request):
    return HttpResponse("secret")
def given(request, kind):
    return HttpResponse(kind.least)
def either(first):
    return (lambda request: HttpResponse(1)) if first else (lambda request: HttpResponse(2))
def told(request):
    """Told"""
    return HttpResponse()
class Sized(View):
    size, label = Size, ""
    def get(self, request, **options):
        return HttpResponse(f"{self.size.most} {self.label} {options}")
'''
URLS = """\
from django.urls import include, path, re_path
from shop import forms, views
LABEL = "a"
urlpatterns = [
    path("", views.home, name="home"),
    path("secret", views.secret, name="secret"),
    path("told", views.told),
    path("size/1", views.Sized.as_view(label=LABEL), name="first"),
    re_path(r"^size/(?P<n>\\d)$", views.Sized.as_view(), {"unit": "m"}),
    path("given", views.given, {"kind": forms.Given}),
    path("either", views.either(True)),
    path("inner/", include("shop.inner")),
]
"""
INNER = "from django.urls import path\nfrom shop.views import home\napp_name = 'inner'\nurlpatterns = [path('page', home, name='page')]\n"


def get(name, path, expected):
    return module(name, f"assert client.get('{path}').{expected}", arguments="client")


ROUTES = PROJECTS["routes"] = {
    "pytest.ini": "[pytest]\npythonpath = .\nDJANGO_SETTINGS_MODULE = shop.settings\n",
    "shop/settings.py": "SECRET_KEY = 'x'\nROOT_URLCONF = 'shop.urls'\nSILENCED_SYSTEM_CHECKS = ['urls.W005']\n",
    "shop/forms.py": "class Size:\n    most = 3\nclass Given:\n    least = 0\n",
    "shop/guards.py": "from django.http import HttpResponse\ndef guard(word):\n    return lambda view: lambda request: view(request) if word in request.GET else HttpResponse(status=403)\n",
    "shop/views.py": VIEWS,
    "shop/urls.py": URLS,
    "shop/inner.py": INNER,
    "tests/test_a.py": get("home", "/", "content == b'home'") + get("refused", "/secret?y", "status_code == 403") + get("first", "/size/1", "content == b'3 a {}'") + get("second", "/size/2", "content.endswith(b\"'m'}\")") + get("page", "/inner/page", "status_code == 200"),
    "tests/test_b.py": module("name", "assert reverse(mark_safe('secret')) == '/secret'", "import pytest\nfrom django.urls import *\nfrom django.utils.safestring import mark_safe") + module("inner_name", "assert reverse('inner:page') == '/inner/page'") + module("no_name", "pytest.raises(NoReverseMatch, reverse, 'other:page')") + module("told", "assert resolve('/told').func.__doc__ == 'Told'"),
    "tests/test_d.py": get("given", "/given", "content == b'0'") + get("either", "/either", "content == b'1'") + module("checks", "call_command('check', fail_level='WARNING')", "from django.core.management import call_command"),
    "tests/test_c.py": get("missing", "/gone", "status_code == 404") + module("count", "assert len(get_resolver().url_patterns[-1].url_patterns) == 1", "from django.urls import get_resolver"),
}  # fmt: skip
ALWAYS = {"test_missing", "test_count", "test_checks"}  # One finds no route, and the others go through all.
FIRST = '    path("", views.home'


def urls(old, new):
    return edit(ROUTES, "shop/urls.py", old, new)


@pytest.mark.parametrize(("change", "fails"), [
    param(edit(ROUTES, "shop/forms.py", "3", "4"), "test_first", id="a class that a view holds"),
    param(edit(ROUTES, "shop/views.py", '"x"', '"y"'), "test_refused", id="a decorator that keeps a test from the view"),
    param(edit(ROUTES, "shop/views.py", '"""Told', '"""Said'), "test_told", id="a docstring"),
    param(urls('"a"', '"b"'), "test_first", id="a value that a view is given"),
    param(urls('"m"', '"km"'), "test_second", id="a default argument"),
    param(urls('path("secret"', 'path("hidden"'), "test_name", id="a path"),
    param(urls('name="secret"', 'name="hidden"'), "test_name", id="a name"),
    param(urls(FIRST, f'    path("size/<n>", views.home),\n{FIRST}'), "test_first", id="a new route comes first"),
    param(urls(FIRST, f'    re_path("^in.er/", views.secret),\n{FIRST}'), "test_page", id="a new pattern comes first"),
    param(urls(FIRST, f'    path("gone", views.home),\n{FIRST}'), "test_missing", id="a missing page appears"),
    param(urls("\n]\n", "\n]\nurlpatterns.insert(0, urlpatterns.pop(4))\n"), "test_first", id="another order"),
    param(urls('"inner/"', '"in/"'), "test_page", id="a prefix"),
    param(urls(FIRST, f'    path("o/", include("shop.inner", "other")),\n{FIRST}'), "test_no_name", id="a namespace"),
    param(edit(ROUTES, "shop/inner.py", "'page')]", "'page'), path('b', home)]"), "test_count", id="a test counts them"),
    param(urls("\n]\n", "\n]\nfrom shop import inner\ninner.urlpatterns[0] = path('page', views.secret, name='page')\n"), "test_page", id="another module's table"),
    param(edit(ROUTES, "shop/forms.py", "least = 0", "least = 2"), "test_given", id="a class among a route's arguments"),
    param(urls("either(True)", "either(False)"), "test_either", id="another function of the same name"),
    param(urls(FIRST, f'    path("/new", views.home),\n{FIRST}'), "test_checks", id="a test runs the checks"),
    param(urls(FIRST, f'    path("v2/", include(([path("b", views.home)], "inner"), "inner")),\n{FIRST}'), "test_inner_name", id="a namespace is taken"),
    param(urls("\n]\n", "\n]\nurlpatterns[2].resolve = lambda path: None\n"), "test_told", id="a route resolves in its own way"),
    param(urls(FIRST, f'    re_path("(?i)^about$", views.home),\n{FIRST}'), "test_name", id="a pattern that cannot be reversed"),
])  # fmt: skip
def test_a_breaking_change_is_caught(judge, change, fails):  # noqa: F811
    report = judge("routes", change)
    assert fails in [finding["symbol"] for finding in report["findings"]], report["tests"]


@pytest.mark.parametrize(("change", "reached"), [
    param(edit(ROUTES, "shop/forms.py", "3\n", "3\n    usual = 1\n"), {"test_first", "test_second"}, id="a class that a view holds"),
    param(urls(FIRST, f'    path("new", views.home, name="new"),\n{FIRST}'), set(), id="a new route"),
])  # fmt: skip
def test_other_routes_are_not_reached(judge, change, reached):  # noqa: F811
    assert ran(judge("routes", change)) - {"test_home"} == reached | ALWAYS  # The first test imports the routes.
