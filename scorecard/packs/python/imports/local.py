"""Python modules that live in the repository."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from scorecard.base.paths import above, folder_of, name_of
from scorecard.git.layout import Layout
from scorecard.packs.python.imports.syntax import Import

INSTALLED = re.compile(r"(?:^|/)(?:site-packages|dist-packages|node_modules)/")
_CODE = (".py", ".pyi", ".pyx", ".pyw", ".so", ".pyd")
# A package with one of these may serve modules that are not files.
_SHAPESHIFTS = re.compile(r"sys\.modules|__path__|meta_path|declare_namespace")
_GENERATED = re.compile(r"_.*|version|.*_(?:pb2|pb2_grpc|grpc|rc|ui)|ui_.*|local_settings|(?:settings_)?local")
_OPEN_ENDED = re.compile(r"import \*|__getattr__|globals\(|locals\(|vars\(|setattr|exec\(|lazy|__name__\]|sys\.modules")


def _identifiers(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\b[^\W\d]\w*", text))


def offers_less(before: str, after: str) -> bool:
    """Whether an edit of `__init__.py` may have taken away something that importers rely on."""
    closed = _OPEN_ENDED.search(before) and not _OPEN_ENDED.search(after)
    return bool(closed or _identifiers(before) - _identifiers(after))


class LocalModules:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.stems = cache(self._stems)
        self._init_words = cache(self._read_init)
        self._has_code = cache(lambda folder: any(path.endswith(_CODE) for path in layout.tree.starting(folder)))

    def _stems(self, folder: str) -> frozenset[str]:
        """The names of a folder's files less their suffixes: `fast` is built from `fast.pyx` or `fast.c`."""
        return frozenset(name.partition(".")[0] for name in self.layout.children.get(folder, ()) if name[-1] != "/")

    def is_package(self, folder: str) -> bool:
        return f"{folder}__init__.py" in self.layout.tree

    def _is_module(self, path: str) -> bool:
        return any(path + suffix in self.layout.tree for suffix in (*_CODE, "/__init__.py", "/__init__.pyi"))

    def places(self, roots: Iterable[str], top: str) -> list[str]:
        """The roots that hold a module or a folder of code by this name."""
        tree = self.layout.tree
        return [
            root
            for root in roots
            if self._is_module(root + top)
            or self._has_code(f"{root}{top}/")
            or (root + top in tree and not tree.is_file(root + top))
        ]

    def owns(self, root: str, top: str) -> bool:
        """Whether the name is wholly local there. A folder without `__init__.py` shares it with installed packages."""
        return self._is_module(root + top) and not self._shapeshifts(f"{root}{top}/", "extend_path|declare_namespace")

    def _shapeshifts(self, folder: str, signs: str | re.Pattern[str] = _SHAPESHIFTS) -> bool:
        return bool(re.search(signs, self.layout.text(f"{folder}__init__.py")))

    def lacks(self, root: str, parts: list[str]) -> str | None:
        """The first folder or module on the way that is not in the tree, as a path without suffix."""
        for part in parts:
            if f"{root}{part}/" not in self.layout.children:
                return None if part in self.stems(root) else root + part
            if f"{root}{part}.py" in self.layout.tree:
                return None
            root += f"{part}/"
        return None

    def may_appear(self, path: str) -> bool:
        """Whether a build, an import hook or the user's own machine may supply a module that the tree lacks."""
        return bool(
            _GENERATED.fullmatch(name_of(path))
            or any(self._shapeshifts(folder) for folder in above(path))
            or self.layout.out_of_sight(path, f"{path}.py", f"{path}/__init__.py")
        )

    def relative(self, path: str, wanted: Import) -> Iterator[tuple[str, str]]:
        """The modules that a relative import names and the tree lacks, as written and as a path."""
        tail = wanted.module.lstrip(".")
        folders = list(above(path))
        level = len(wanted.module) - len(tail)
        if level <= len(folders):
            yield from self.absent(folders[level - 1], wanted._replace(module=tail), "." * level)

    def absent(self, root: str, wanted: Import, dots: str = "") -> Iterator[tuple[str, str]]:
        parts = wanted.module.split(".") if wanted.module else []
        if gap := self.lacks(root, parts):
            yield dots + ".".join(parts[: gap[len(root) :].count("/") + 1]), gap
            return
        folder = root + "".join(f"{part}/" for part in parts)
        if folder not in self.layout.children or f"{folder[:-1]}.py" in self.layout.tree:
            return
        for name in wanted.names:
            if name != "*" and self.lacks(folder, [name]) and not self._may_define(folder, name):
                yield dots + ".".join([*parts, name]), folder + name

    def _may_define(self, folder: str, name: str) -> bool:
        """Whether the package's `__init__` might hold the name. Only a plain one can rule it out."""
        words = self._init_words(folder)
        return words is None or name in words

    def _read_init(self, folder: str) -> frozenset[str] | None:
        text = "".join(self.layout.text(f"{folder}__init__{suffix}") for suffix in (".py", ".pyi", ".pyx"))
        return None if _OPEN_ENDED.search(text) else _identifiers(text)

    def anywhere(self, top: str) -> Iterator[str]:
        """Every folder that would provide the name if it were put on the import path."""
        folders = [folder for folder in self._folders.get(top, ()) if self._has_code(f"{folder}{top}/")]
        folders += map(folder_of, self.layout.named.get(f"{top}.py", ()))
        return (folder for folder in folders if not INSTALLED.search(folder))

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder in filter(None, self.layout.children):
            found.setdefault(name_of(folder[:-1]), []).append(folder_of(folder))
        return found
