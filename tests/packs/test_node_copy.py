from tests.support import need

TEST = "require('node:test')('rate', () => require('node:assert').equal(require('loader')('rate'), 5));\n"


def test_a_package_that_finds_the_project_from_its_own_folder_loads_the_staged_code(repo):
    need("node")
    manifest = '{"scripts": {"test": "node --test"}}'
    repo.commit({".gitignore": "node_modules/\n", "package.json": manifest, "rate.js": "", "rate.test.js": TEST})
    repo.write({"node_modules/loader/index.js": "module.exports = (name) => require(`${__dirname}/../../${name}`);"})
    for staged, unstaged, status in ((6, 5, 1), (5, 6, 0)):
        repo.stage({"rate.js": f"module.exports = {staged};"})
        repo.write({"rate.js": f"module.exports = {unstaged};"})
        assert repo.analyze("--staged", "--only", "tests").exit == status
