"""The simple commands of a shell script, near enough to tell what it runs."""

import re
from collections.abc import Iterator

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


def commands(script: str) -> Iterator[list[str]]:
    """Each command's words, without quotes, comments, redirections, keywords and leading assignments."""
    words: list[str] = []
    redirected = False
    for token in _TOKEN.finditer(_HEREDOC.sub(r"\2", script.replace("\\\n", " ")) + "\n"):
        if token.lastgroup == "end" and words:
            yield words
            words = []
        elif token.lastgroup == "word" and not redirected:
            word = _QUOTED.sub(lambda match: match[1] or match[2] or "", token[0])
            if words or not (word in _KEYWORDS or _ASSIGNMENT.match(word)):
                words.append(word)
        redirected = token.lastgroup == "redirect"


def program(word: str) -> str:
    """`./bin/ruff.exe` and `ruff@0.9` are both `ruff`."""
    name = word.replace("\\", "/").rpartition("/")[2]
    return re.sub(r"(?<=\w)(?:@.*|==.*|\.(?:exe|cmd|bat|phar))$", "", name)


def does_nothing(script: str) -> bool:
    return all(words[0] in _NO_OPS for words in commands(script))
