"""One module a language: markers, commands and manifests. A pack starts no process and decides no verdict."""

from importlib import import_module
from importlib.util import find_spec

from scorecard.engine.job import Pack

_NAMES = ("python", "node", "go", "rust", "java", "csharp", "php", "cpp", "web", "bash", "command")

ALL: tuple[Pack, ...] = tuple(
    pack
    for name in _NAMES
    if find_spec(f"{__name__}.{name}") and (pack := getattr(import_module(f"{__name__}.{name}"), "PACK", None))
)
