import json

import pytest

from scorecard.base.errors import ScError
from scorecard.packs.node.imports import check
from tests.imports.judging import judge


def package(*names, **more):
    return json.dumps({"name": "shop", "dependencies": dict.fromkeys(names, "1"), **more})


def paths(**options):
    return "\ufeff// note\r\n" + json.dumps({"compilerOptions": options})[:-1] + ",}"


ZOD = ["zod:1 undeclared"]
TYPES = {"package.json": package("@types/zod")}
CASES = {
    "forms": (
        {"a.ts": "import 'qs'\nexport * from 'ws'\nimport(/* x */ `pg`)\nimport a = require('ms')"},
        ["ms:4 undeclared", "pg:3 undeclared", "qs:1 undeclared", "ws:2 undeclared"],
    ),
    "prose": ({"a.jsx": "// import 'qs'\nf(`require('ws')`, Array.from('pg'), <p>from 'ms'</p>)"}, []),
    "computed": ({"a.js": "require('lang-' + x); import(`x/${y}`); db.require('qs')"}, []),
    "guarded": ({"a.js": "try { require('qs') } catch {}\nimport('ws').catch(f)"}, []),
    "no guard": ({"a.js": "try { f = () => require('zod') } catch {}"}, ZOD),
    "built in": ({"a.js": "import 'fs/promises'; import 'node:test'; import 'node:zorb'"}, ["node:zorb:1 missing"]),
    "unknown": ({"a.js": "import '@zorb/blip/x'; import 'virtual:x'"}, ["@zorb/blip:1 unresolved"]),
    "flow": ({"a.js": "import type {A} from 'zod'; const a: ?A = 1"}, ZOD),
    "component": ({"a.vue": "<p>import 'qs'</p>\n<script lang='ts'>\nimport 'ws'\n</script>"}, ["ws:3 undeclared"]),
    "types": (TYPES | {"a.ts": "import {A} from 'zod'; let a: A; type B = import('zod').B"}, []),
    "types are not code": (TYPES | {"a.ts": "import {z} from 'zod'; z.string()"}, ZOD),
    "files": (
        {"a.ts": "import './b.js'; import './c'; import './d?raw'", "b.ts": "", "c/index.js": ""},
        ["./d:1 missing"],
    ),
    "built files": ({"a.js": "import './lib/a.js'", ".gitignore": "lib/"}, []),
    "extends": (
        {
            "config/base.json": paths(paths={"@/*": ["../src/*"]}),
            "tsconfig.json": '{"extends": "./config/base"}',
            "src/a.ts": "import '@/a'; import '@/b'",
        },
        ["@/b:1 missing"],
    ),
    "base url": ({"jsconfig.json": paths(baseUrl="src"), "src/ui/a.js": "import 'ui/a'; import 'zod'"}, ZOD),
    "imports": (
        {"package.json": package(imports={"#a/*": "./*"}), "a.js": "import '#a/a'; import '#b'"},
        ["#b:1 missing"],
    ),
    "imports that lead nowhere": (
        {
            "package.json": package(imports={"#a/*": {"node": ["./x/*.js"], "default": "./*.js"}, "#p": "zod"}),
            "a.js": "import '#a/a'; import '#a/gone'; import '#p'",
        },
        ["#a/gone:1 missing"],
    ),
    "bundler": (
        {
            "vite.config.js": "x = {alias: {'@ui/kit': '/a', lib: 'zod'}}",
            "a.js": "import '@ui/kit/a'; import 'lib'; import 'zod'",
        },
        ZOD,
    ),
    "only a config": ({"jsconfig.json": paths(baseUrl="."), "zod.config.js": "import 'zod'", "zod/a.txt": ""}, ZOD),
    "committed install": ({"node_modules/zod/index.js": "", "a.js": "import 'zod'"}, ZOD),
    "framework": ({"package.json": package("@sveltejs/kit"), "a.js": "import '$app/stores'"}, []),
    "ambient": (
        {"x.d.ts": "declare module 'made-up'; declare module 'zod'", "a.ts": "import 'made-up'; import 'zod'"},
        ZOD,
    ),
    "workspace": (
        {
            "package.json": package("vitest"),
            "a/package.json": package("zorb", name="a"),
            "b/package.json": package(name="b"),
            "b/x.js": "import 'vitest'; import 'zorb'; import 'a'; import 'b/x'",
        },
        ["a:1 undeclared", "zorb:1 undeclared"],
    ),
    "installed": (
        {"node_modules/zorb/index.js": "", ".gitignore": "node_modules", "a.js": "import 'zorb'"},
        ["zorb:1 undeclared"],
    ),
    "locked": ({"yarn.lock": '"zorb@^1":\n', "a.js": "import 'zorb'"}, ["zorb:1 undeclared"]),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_specifiers(repo, files, expected):
    assert judge(repo, check, {"package.json": package()} | files) == expected


@pytest.mark.parametrize("name", ["package.json", "tsconfig.json"])
def test_a_broken_manifest_is_named(repo, name):
    with pytest.raises(ScError, match=name):
        judge(repo, check, {"package.json": "{}", name: "{", "a.js": "import 'zod'"})
