"""The secrets of this machine: those in the environment, and in env files that git does not track.

No pattern finds a plain hex key in a test's output, but its name here gives it away. Nothing heavy is imported, so
that the files can be read before any test has had the chance to rewrite them.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import text_of

_ENV_FILE = re.compile(r"(?:^|/)(?:\.(?:env|envrc|flaskenv|secrets|dev\.vars)(?:[._-][^/]*)?|[^/]*\.env)$")
_SETTING = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*(?:"((?:\\.|[^"])*)"|'([^']*)'|(.*))""", re.M
)
_URL_LOGIN = re.compile(r"://([^/\s:@]*)(?::([^/\s]+))?@")
_SECRET_WORD = re.compile(r"SECRET|PASSW|TOKEN|KEY|DSN|SALT|PRIVATE|WEBHOOK|COOKIE|CREDENTIAL", re.IGNORECASE)
# Masking these would hide nothing, and would garble every message that names them.
_STOCK_VALUE = re.compile(r"postgres(?:ql)?|password|changeme|rabbitmq|disabled|development|localhost", re.IGNORECASE)
_MOST_BYTES = 1 << 20

team_patterns: list[Mapping[str, str]] = []
"""The `secrets.patterns` of the project that is open."""

_texts: list[str] = []  # The env files of that project.
_due: list[Callable[[], None]] = []
_unread: list[str] = []
_has_read_environment = False


def is_env_file(path: str) -> bool:
    return bool(_ENV_FILE.search(path))


def note_files(root: Path, paths: Iterable[str]) -> None:
    """Have the redactor mask the values in those of `paths` that are env files."""
    global _has_read_environment
    _texts.clear()
    for path in filter(is_env_file, paths):
        with suppress(OSError):
            if (root / path).is_file() and (root / path).stat().st_size <= _MOST_BYTES:  # A pipe could block.
                _texts.append(text_of((root / path).read_bytes()))
    _unread.extend(_texts)
    _has_read_environment = False  # A caller that lives long may have changed it.


def note_later(note: Callable[[], None]) -> None:
    """`note` calls `note_files`. Finding them waits for git, so it is put off until `env_files` is asked."""
    _due[:] = [note]


def env_files() -> list[str]:
    """Their texts. Ask before a command starts, since it may rewrite them."""
    while _due:
        _due.pop()()
    return _texts


def new_values() -> Iterator[str]:
    """The secrets that have not been asked for yet."""
    global _has_read_environment
    with suppress(ScError):  # The message that is being masked may be this very one.
        env_files()
    if not _has_read_environment:
        _has_read_environment = True
        for name, value in os.environ.copy().items():
            yield from _secrets(name, value, is_private=False)
    while _unread:
        for name, doubled, single, bare in _SETTING.findall(_unread.pop()):
            value = doubled.replace("\\n", "\n").replace('\\"', '"') or single or re.sub(r"\s#.*", "", bare)
            yield from _secrets(name, value.strip(), is_private=True)


def _secrets(name: str, value: str, *, is_private: bool) -> Iterator[str]:
    """In a private file, a random value is a secret whatever its name."""
    from urllib.parse import unquote

    from scorecard.secrets.names import Holds, holds
    from scorecard.secrets.values import is_random

    found = []
    for user, password in _URL_LOGIN.findall(value):  # A Sentry address has its key for a user.
        found += [password, unquote(password), *filter(lambda each: is_random(os.fsencode(each)), [user])]
    is_path = value.startswith(("/", "~/", "./")) and ("PWD" in name or os.path.lexists(os.path.expanduser(value)))
    is_suspect = _SECRET_WORD.search(name) or holds(name) or (is_private and len(value) >= 16 and "://" not in value)
    if is_suspect and not is_path and (holds(name) > Holds.PERHAPS or is_random(os.fsencode(value))):
        found += [line.strip() for line in value.splitlines() if not line.startswith("-----")]
    return (each for each in found if not _STOCK_VALUE.fullmatch(each))
