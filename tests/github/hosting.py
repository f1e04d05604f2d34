"""A repository as GitHub hosts it, and checkouts as actions/checkout makes them."""

from tests.support import Repo

PROJECT = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    ".gitignore": "__pycache__/\n",
    "shop.py": "def total(prices):\n    return sum(prices)\n\n\ndef greet(name):\n    return 'Hello ' + name\n",
    "tests/test_total.py": "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
    "tests/test_greet.py": "from shop import greet\n\n\ndef test_greet():\n    assert greet('A') == 'Hello A'\n",
}
HARMLESS = {"shop.py": PROJECT["shop.py"].replace("sum(prices)", "sum(prices, 0)")}
BREAKING = {"shop.py": PROJECT["shop.py"].replace("sum(prices)", "sum(prices, 1)")}


class Origin(Repo):
    def __init__(self, root, files=PROJECT):
        super().__init__(root, "--initial-branch=main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")
        self.first = self.commit(files)

    def branch(self, *changes, name="topic"):
        """One commit for each change, starting from main. Returns their ids."""
        self.git("switch", "-q", "-C", name, "main")
        commits = [self.commit(change) for change in changes]
        self.git("switch", "-q", "main")
        return commits

    def pull_request(self):
        """The merge commit that GitHub makes of `topic`, and the event's payload, whose base is stale."""
        self.git("switch", "-q", "--detach", "main")
        self.git("merge", "-q", "--no-ff", "--no-edit", "topic")
        self.git("update-ref", "refs/pull/7/merge", "HEAD")
        self.git("switch", "-q", "main")
        pull = {
            "number": 7,
            "commits": int(self.git("rev-list", "--count", "main..topic")),
            "base": {"ref": "main", "sha": self.first},
            "head": {"ref": "topic", "sha": self.git("rev-parse", "topic")},
        }
        return self.git("rev-parse", "refs/pull/7/merge"), {"pull_request": pull}

    def checkout(self, folder, commit, depth=1):
        clone = Repo(folder)
        clone.git("remote", "add", "origin", self.root.as_uri())
        clone.git("fetch", "-q", "--no-tags", *([f"--depth={depth}"] if depth else []), "origin", commit)
        clone.git("switch", "-q", "--detach", commit)
        return clone


def pull(step, origin, *changes, event="pull_request", **options):
    """Runs the `step` fixture on a pull request of these commits."""
    origin.branch(*changes)
    merge, payload = origin.pull_request()
    return step(origin, merge, event, payload, **options)
