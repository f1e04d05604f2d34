"""Yarn's Plug'n'Play in a copy."""

import io
import json
import os
import subprocess
import tarfile

from tests.packs.test_node import TOOLS
from tests.support import Repo, need


def archive(file, name, source, **fields):
    manifest = json.dumps({"name": name, "version": "1.0.0", **fields})
    with tarfile.open(file, "w:gz") as packed:
        for path, text in (("package.json", manifest), ("index.js", source)):
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            packed.addfile(entry, io.BytesIO(text.encode()))


def test_packages_load_from_a_cache_far_above_the_project(tmp_path):
    yarn = need(f"{TOOLS.parent}-newest/node_modules/.bin/yarn")
    env = {"PATH": os.pathsep.join([os.path.dirname(yarn), os.environ["PATH"]]), "YARN_ENABLE_TELEMETRY": "0"}
    env |= {"YARN_GLOBAL_FOLDER": str(tmp_path / ".yarn"), "YARN_ENABLE_IMMUTABLE_INSTALLS": "0"}
    (root := tmp_path / "a" / "b" / "c" / "d" / "shop").mkdir(parents=True)
    repo = Repo(root)
    archive(root / "one.tgz", "one", "module.exports = 1;")
    archive(root / "two.tgz", "two", "module.exports = require('one') + 1;", peerDependencies={"one": "*"})
    manifest = {"scripts": {"test": "node --test"}, "dependencies": {"one": "file:one.tgz", "two": "file:two.tgz"}}
    test = 'require("node:test")("adds", () => require("node:assert").equal(require("./sum"), 3));\n'
    repo.write({"package.json": json.dumps(manifest), "yarn.lock": "", ".gitignore": ".yarn\n.pnp.*\n"})
    subprocess.run([yarn, "install"], cwd=root, env=os.environ | env, check=True, capture_output=True)
    repo.git("add", "-A")
    repo.commit({"sum.test.js": test, "sum.js": "module.exports = 3;\n"})
    for operator, status in (("+", 0), ("*", 1)):
        repo.stage({"sum.js": f'module.exports = require("one") {operator} require("two");\n'})
        repo.write({"sum.js": "module.exports = 3;\n"})
        assert repo.analyze("--staged", "--only", "tests", env=env).exit == status
