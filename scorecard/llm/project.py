"""All that a model may see: the project's tracked text files, with their secrets masked."""

import difflib
import json
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.git.tree import Tree
from scorecard.job import Job
from scorecard.secrets.kinds import team_kinds
from scorecard.secrets.redact import redact, remember
from scorecard.secrets.scan import scan_bytes

_MAX_FILE = 1 << 20
_MAX_ANSWER = 12_000
_MAX_MATCHES = 60
_CREDENTIALS = re.compile(
    r"(?:^|/)(?:\.env\.[^/]*|\.(?:envrc|netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)|credentials"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|[^/]*\.(?:env|pem|key|p12|pfx|ppk|tfvars|tfstate))$",
    re.IGNORECASE,
)

_TOOLS = {
    "get_file": ("Read a file from its start, with line numbers.", {"path": "string"}),
    "get_span": ("Read some lines of a file.", {"path": "string", "start_line": "integer", "end_line": "integer"}),
    "callers_of": ("List the lines of product code that name a symbol.", {"symbol": "string"}),
    "tests_covering": ("List the lines of test code that name a symbol.", {"symbol": "string"}),
    "spec_section": ("Read the section of the spec whose heading holds these words.", {"heading": "string"}),
}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": description,
            "parameters": {
                "type": "object",
                "properties": {key: {"type": kind} for key, kind in parameters.items()},
                "required": list(parameters),
            },
        },
    }
    for name, (description, parameters) in _TOOLS.items()
]


class ProjectView:
    """Paths are relative to the analyzed folder. A model's path is only ever a key of `files`."""

    def __init__(self, job: Job, spec: str) -> None:
        repository = job.change.repository
        if repository is None:
            raise ScError("only files that git tracks are shown to a model", "Run `git init` and `git add`.")
        tracked = job.tree if job.tree.commit else repository.staged()
        self._job = job
        self.files = {
            path.removeprefix(job.prefix): path
            for path in job.tree
            if path in tracked
            and path.startswith(job.prefix)
            and job.tree.is_file(path)
            and not self._is_kept_back(path)
        }
        self.text = cache(lambda name: self._masked(job.tree, self.files[name]))
        self.spec = self.mask(spec)

    def _is_kept_back(self, path: str) -> bool:
        return self._job.scope.is_excluded(path) or _CREDENTIALS.search(path) is not None

    def mask(self, text: str) -> str:
        return redact(text, self._job.config["secrets.patterns"])

    def _masked(self, tree: Tree, path: str) -> str:
        """A file is masked whole, since a few lines of a key do not look like one."""
        data = tree.read(path) if tree.is_file(path) else b""
        if len(data) > _MAX_FILE or b"\0" in data:
            return ""
        remember(
            secret.value for secret in scan_bytes(path, data, team_kinds(self._job.config["secrets.patterns"])) or ()
        )
        return self.mask(text_of(data))

    def diff(self) -> Iterator[str]:
        job = self._job
        for path in job.changed or () if job.change.bases else ():
            if (name := path.removeprefix(job.prefix)) in self.files:
                base = job.change.bases[0].tree
                before = self._masked(base, path).splitlines()
                yield from difflib.unified_diff(before, self.text(name).splitlines(), name, name, lineterm="")

    def call(self, name: Any, arguments: Any) -> str:
        """A tool's answer. A wrong call is answered too, so that the model can try again."""
        try:
            given = json.loads(arguments) if isinstance(arguments, str) else arguments
            kinds = _TOOLS[name][1]
            values = [int(given[key]) if kind == "integer" else str(given[key]) for key, kind in kinds.items()]
        except (KeyError, ValueError, TypeError, OverflowError, RecursionError):
            return "error: call one of " + ", ".join(f"{tool}({', '.join(row[1])})" for tool, row in _TOOLS.items())
        tool: Callable[..., str] = getattr(self, f"_{name}")
        answer = tool(*values)
        return answer if len(answer) <= _MAX_ANSWER else answer[:_MAX_ANSWER] + "\n[cut: use get_span for the rest]"

    def _get_file(self, path: str) -> str:
        return self._get_span(path, 1, _MAX_FILE)

    def _get_span(self, path: str, start: int, end: int) -> str:
        name = posixpath.normpath(path)
        if name not in self.files:
            return "error: that is not a tracked file of the project"
        lines = list(enumerate(self.text(name).splitlines(), 1))[max(start, 1) - 1 : max(end, 0)]
        return "\n".join(f"{number}: {line}" for number, line in lines) or "no text there"

    def _callers_of(self, symbol: str) -> str:
        return self._naming(symbol, tests=False)

    def _tests_covering(self, symbol: str) -> str:
        return self._naming(symbol, tests=True)

    def _naming(self, symbol: str, *, tests: bool) -> str:
        name = "".join(re.findall(r"\w+", symbol[:200])[-1:])
        word, job, found = re.compile(rf"\b{name}\b"), self._job, list[str]()
        for file, path in self.files.items() if name else ():
            if len(found) < _MAX_MATCHES and job.scope.is_test(path) == tests and name.encode() in job.tree.read(path):
                lines = enumerate(self.text(file).splitlines(), 1)
                found += [f"{file}:{number}: {line.strip()[:200]}" for number, line in lines if word.search(line)]
        return "\n".join(found[:_MAX_MATCHES]) or "nothing names it"

    def _spec_section(self, heading: str) -> str:
        sections = re.split(r"^(?=#+ )", self.spec, flags=re.MULTILINE)
        wanted = heading.lower().strip("# ")
        return "".join(part for part in sections if wanted in part.partition("\n")[0].lower()) or "no such heading"
