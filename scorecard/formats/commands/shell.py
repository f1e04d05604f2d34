"""The simple commands of a shell script, near enough to tell what it runs."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)\#[^\n]*)
    | (?P<redirect>(?:\d|&)?(?:>>?|<<?<?)&?[ \t]*)
    | (?P<word>(?:[^\s;&|()<>"'`$\\] | \$\{\{[^\n}]*\}\} | \$\([^()\n]*\) | \$ | \\. | "(?:[^"\\]|\\.)*" | '[^']*')+)
    | (?P<end>[\n;&|()`])""",
    re.X,
)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'([^']*)'""")
_HEREDOC = re.compile(r"""<<-?[ \t]*["']?([A-Z_]\w*)["']?([^\n]*\n)(?:.*?^[ \t]*\1[ \t]*$|.*)""", re.S | re.M)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_VARIABLE = re.compile(
    r"""'[^']*'|\$(?:(\w+|[@*])|\{(\w+|[@*])(?:\[@\])?(?::?[-=]([^{}]*))?\}|\{\{\s*env\.(\w+)\s*\}\})"""
)
_IGNORES_FAILURE = re.compile(r"\|\|\s*(?:true\b|:|exit 0|echo [^\n;&]*\n)")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "do", "while", "until", "!", "{", "time", "exec", "env", "sudo"})
_NO_OPS = frozenset({"echo", "printf", "true", ":", "exit", "sleep", "set", "fi", "done", "}"})

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "pwsh", "powershell"})
NON_RUNNERS = _NO_OPS | {
    "test", "[", "[[", "cd", "pushd", "ls", "cat", "cp", "mv", "rm", "ln", "mkdir", "touch", "chmod", "tar", "zip",
    "unzip", "grep", "rg", "sed", "awk", "jq", "tee", "curl", "wget", "git", "gh", "export", "which", "type", "for",
    "case", "local", "read", "pip", "pip3", "apt", "apt-get", "apk", "brew", "gem", "rustup", "choco", "diff",
    "head", "tail", "wc", "twine", "createdb", "psql", "mysql", "rsync", "scp", "aws", "Write-Host",
}  # fmt: skip
"""Programs whose arguments are data, never something to run."""


class Statement(NamedTuple):
    words: list[str]  # As written, with their quotes, but without comments and redirections.
    end: str  # The character that ends it, which may open or close a subshell.
    may_fail: bool  # It is followed by `|| true`, or the like.


def statements(script: str) -> Iterator[Statement]:
    words: list[str] = []
    redirected = False
    text = _HEREDOC.sub(r"\2", script.replace("\\\n", " ")) + "\n"
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "end":
            yield Statement(words, token[0], bool(words and _IGNORES_FAILURE.match(text, token.start())))
            words = []
        elif token.lastgroup == "word" and not redirected:
            words.append(token[0])
        redirected = token.lastgroup == "redirect"


def commands(script: str) -> Iterator[list[str]]:
    """Each command's words, without quotes, comments, redirections, keywords and leading assignments."""
    for statement in statements(script):
        if words := assignments([unquoted(word) for word in statement.words])[1]:
            yield words


def assignments(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """The variables that are set before a command, and the command from its program on."""
    start = next((at for at, word in enumerate(words) if not (word in _KEYWORDS or _ASSIGNMENT.match(word))), None)
    pairs = (word.partition("=") for word in words[:start] if word not in _KEYWORDS)
    return {name: value for name, _, value in pairs}, [] if start is None else words[start:]


def unquoted(word: str) -> str:
    return _QUOTED.sub(lambda match: match[1] or match[2] or "", word)


def expanded(words: list[str], variables: Mapping[str, str]) -> list[str]:
    """The words without quotes, and with the values of the variables that are known. Others stay as written."""

    def value(match: re.Match[str]) -> str:
        known = variables.get(match[1] or match[2] or match[4] or "")
        return (known or match[3] or "") if known is not None or match[3] is not None else match[0]

    found = []
    for word in words:
        is_list = re.fullmatch(r'"\$\{?(?:@|\w+\[@\]|@:-.*)\}?"', word)
        text = _VARIABLE.sub(value, word[1:-1] if is_list else word)[:4000]
        if text == word or _ASSIGNMENT.match(word):
            found.append(unquoted(text))
        else:
            found += [unquoted(token[0]) for token in _TOKEN.finditer(text) if token.lastgroup == "word"]
    return found


def program(word: str) -> str:
    """`./bin/ruff.exe` and `ruff@0.9` are both `ruff`."""
    name = word.replace("\\", "/").rpartition("/")[2]
    return re.sub(r"(?<=\w)(?:@.*|==.*|\.(?:exe|cmd|bat|phar))$", "", name)


def does_nothing(script: str) -> bool:
    return all(words[0] in _NO_OPS for words in commands(script))
