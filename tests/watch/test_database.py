"""The warm process keeps Django's migrated test database only while a new one would be the same."""

import sys

import pytest

from tests.pythons import NEW
from tests.watch.test_test_command import DJANGO
from tests.watch.test_warm import watched  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the warm process")

SETTINGS = """SECRET_KEY = 'x'
INSTALLED_APPS = ['django.contrib.contenttypes', 'shop']
DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': ':memory:'}}
DEFAULT_AUTO_FIELD = 'django.db.models.AutoField'
IS_UNIQUE = True
"""
MIGRATION = """from django.conf import settings
from django.db import migrations, models
from shop import rules


def fill(apps, editor):
    rules.prepare(editor.connection.cursor())


class Migration(migrations.Migration):
    operations = [
        migrations.CreateModel('Item', [
            ('id', models.AutoField(primary_key=True)),
            ('name', models.TextField(unique=settings.IS_UNIQUE and rules.IS_UNIQUE)),
        ]),
        migrations.RunPython(fill),
    ]
"""
RULES = """from shop.statements import statement

IS_UNIQUE = True
SEEN = []


def prepare(cursor):
    cursor.execute(open('view.sql').read())
    cursor.execute(statement.__doc__)
"""
STATEMENTS = "def statement():\n    'CREATE TABLE extra (a)'\n"
TEST = """import os
from django.contrib.contenttypes.models import ContentType
from django.db import IntegrityError, connection
from django.test import TestCase
from shop.models import Item


class T(TestCase):
    def test_it(self):
        import app

        with open(os.environ['REPORT'], 'w') as file:
            file.write(str(connection.cursor().execute('SELECT applied FROM django_migrations').fetchall()))
        assert ContentType.objects.filter(model='item').exists()
        Item.objects.create(name=app.name())
        assert connection.cursor().execute('SELECT name FROM names').fetchall()[-1] == ('a',)
        self.assertRaises(IntegrityError, Item.objects.create, name='a')
"""
OTHER_TEST = """from django.db import connection
from django.test import TestCase


class T(TestCase):
    def test_it(self):
        connection.cursor().execute('SELECT * FROM extra')
"""
APP = "def name():\n    return 'a' + '' * {n}\n"
PROJECT = {name: DJANGO[name] for name in (".gitignore", "manage.py", "tests/__init__.py")} | {
    "settings.py": SETTINGS,
    "view.sql": "CREATE VIEW names AS SELECT name FROM shop_item",
    "shop/__init__.py": "",
    "shop/rules.py": RULES,
    "shop/statements.py": STATEMENTS,
    "shop/models.py": "from django.db import models\n\n\nclass Item(models.Model):\n    name = models.TextField()\n",
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_first.py": MIGRATION,
    "tests/test_it.py": TEST,
    "tests/test_other.py": OTHER_TEST,
}
FIXTURE = """import pytest


@pytest.fixture(scope='session')
def django_db_modify_db_settings():
    from django.conf import settings

    settings.IS_UNIQUE &= True
"""
RUNNERS = {
    "django": {"requirements.txt": "django\n"},
    "pytest-django": {
        "requirements.txt": "pytest-django\n",
        "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings\npythonpath = .\n",
        "conftest.py": FIXTURE,
    },
}

# Each fails a cold run, and would pass on the old database.
BREAKS = {
    "a migration": {"shop/migrations/0001_first.py": MIGRATION.replace("unique=", "unique=False and ")},
    "a new migration": {
        "shop/migrations/0002_next.py": "from django.db import migrations\n\n\nclass Migration(migrations.Migration):\n"
        "    dependencies = [('shop', '0001_first')]\n    operations = [migrations.RunSQL('DROP VIEW names')]\n"
    },
    "a constant that it names": {"shop/rules.py": RULES.replace("True", "False")},
    "a function that it calls": {"shop/rules.py": RULES.replace("cursor.execute", "print")},
    "a docstring that it uses": {"shop/statements.py": STATEMENTS.replace("extra", "other")},
    "a file that it reads": {"view.sql": "SELECT 1"},
    "a setting": {"settings.py": SETTINGS.replace("True", "False")},
    "a fixture": {"conftest.py": FIXTURE.replace("True", "False")},
}

# Each is something that a copy of the database would not bring back, or not as it would be now.
EFFECTS = {
    "a row": "cursor.execute(\"INSERT INTO shop_item (name) VALUES (datetime('now'))\")",
    "a file": "open('../made', 'w').close()",
    "a variable": "SEEN.append(1)",
    "a pragma": "cursor.execute('PRAGMA case_sensitive_like = ON')",
    "a temporary table": "cursor.execute('CREATE TEMP TABLE scratch (a)')",
    "an entry in Django's cache": "from django.core.cache import cache; cache.set('a', 1)",
    "a function of the connection": "cursor.connection.create_function('f', 0, int)",
    "a seed": "import random; random.seed(1)",
}


@pytest.fixture(params=RUNNERS)
def start(request, watched):  # noqa: F811
    def started(files=None):
        packages = {"django", request.param}
        project = PROJECT | RUNNERS[request.param] | (files or {})
        return watched(NEW, " ".join(sorted(packages)), project, {"app.py": APP}, is_quick=True)

    return started


def is_reused(session):
    """By the times at which the migrations were applied. The first runs may start cold."""
    times = []
    for _ in range(5):
        verdict, applied = session.save()
        assert verdict == "pass"
        if applied in times:
            return True
        times.append(applied)
        session.rest()
    return False


def test_what_fails_on_a_new_database_fails(start, repo):
    session = start()
    for name, files in BREAKS.items():
        if "conftest.py" not in files or (repo.root / "conftest.py").exists():
            assert is_reused(session), name
            assert session.save(files)[0] == "fail", name
            repo.git("checkout", "-q", ".")
            repo.git("clean", "-qf")


def test_a_migration_may_query_a_model_of_the_project(start):
    query = "    from shop.models import Item\n\n    list(Item.objects.exclude(name=''))\n"
    assert is_reused(start({"shop/rules.py": RULES + query}))


def test_a_module_that_loads_later_has_no_part_in_it(start):
    session = start()
    assert is_reused(session)
    assert session.save() == session.save({"app.py": f"{APP}\n\nNEW = 1\n"})


@pytest.mark.parametrize("name", EFFECTS)
def test_migrations_that_leave_more_than_tables_always_run(start, name):
    assert not is_reused(start({"shop/rules.py": f"{RULES}    {EFFECTS[name]}\n"}))


def test_migrations_that_turn_on_foreign_keys_always_run(start):
    options = "':memory:', 'OPTIONS': {'init_command': 'PRAGMA foreign_keys = OFF'}"
    assert not is_reused(start({"settings.py": SETTINGS.replace("':memory:'", options)}))
