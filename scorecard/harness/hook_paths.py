"""The files of the repository that a hook's command names."""

import re
from collections.abc import Iterator

from scorecard.base.paths import join
from scorecard.formats.commands import shell

_PROJECT_DIR = re.compile(
    r"(?:\$\{?(?:(?:CLAUDE|DEVIN|CURSOR)_PROJECT_DIR|(?:CLAUDE|CURSOR)_PLUGIN_ROOT)(?::-[^}]*)?\}?"
    r"|\$\(git rev-parse --show-toplevel[^)]*\))(?:/|$)"
)
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|pwsh|powershell|python[\d.]*|node|tsx|ruby|perl|php|source|\.")
_SCRIPT = re.compile(r"\.(?:sh|bash|py|[cm]?[jt]s|rb|pl|php|ps1|cmd|bat)$")
_INPUT = re.compile(r"/.*\.(?:jsonc?|toml|ya?ml|ini|cfg|md)$")
_NOT_IN_REPOSITORY = re.compile(r"^[/~@%]|[$*?{}|:\n]|(?:^|/)(?:node_modules|\.?venv|vendor/bin)/|^\.\./")


def named_in(script: str, start: str) -> Iterator[tuple[str, str]]:
    """The words that can only be files of the repository, each with the folder that it is relative to."""
    folder = start
    for words in shell.commands(script.replace("\\", "/")):
        if words[0] == "cd" and len(words) > 1:
            folder = join("" if _PROJECT_DIR.match(words[1]) else folder, _PROJECT_DIR.sub("", words[1]) or ".")
        if words[0] in shell.NON_RUNNERS or _NOT_IN_REPOSITORY.search(folder):
            continue
        for before, word in zip(["", *words], words, strict=False):
            if before in ("-c", "-lc", "-e") and " " in word:
                yield from named_in(word, folder) if words[0] in shell.SHELLS else ()
            elif path := _file(word, not before or bool(_INTERPRETER.fullmatch(shell.program(before)))):
                yield path, "" if _PROJECT_DIR.search(word) else folder


def _file(word: str, is_run: bool) -> str | None:
    word = re.sub(r"^--?[\w-]+=", "", word).rstrip(",;").replace("\0", " ")
    path = _PROJECT_DIR.sub("", word)
    if not path or _NOT_IN_REPOSITORY.search(path) or path.endswith(("/", "...", ".log")):
        return None
    if path != word or (word.startswith("./") and is_run):
        return path
    if "/" not in path:
        return path if is_run and _SCRIPT.search(path) and not path.endswith((".cmd", ".bat")) else None
    return path if is_run or _SCRIPT.search(path) or _INPUT.search(path) else None
