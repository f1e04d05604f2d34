"""The registry of languages. A pack starts no process of its own, and decides no verdict."""

from importlib import import_module

from scorecard.job.pack import Pack

# Where two packs that have no manifest fit one folder, the earlier one takes it.
_FOLDERS = (
    "python",
    "node",
    "go",
    "rust",
    "java",
    "csharp",
    "php",
    "cpp",
    "web",
    "bash",
    "command",
)

ALL: tuple[Pack, ...] = tuple(import_module(f"{__name__}.{name}").PACK for name in _FOLDERS)
