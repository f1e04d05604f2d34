"""How far each sort of edit to a module's top level reaches."""

import ast
import re
from collections.abc import Iterator

from scorecard.packs.python.selection import mentions, statements
from scorecard.packs.python.selection.edits import Definition, StatementChange
from scorecard.packs.python.selection.mentions import MentionSearch
from scorecard.packs.python.selection.modules import Module
from scorecard.packs.python.selection.names import Spread
from scorecard.packs.python.syntax import FUNCTIONS, own_lines
from scorecard.selection.record import Lines

_PRIVATE = re.compile(r"_(?!asdict$)\w*[^\W_]")  # No library looks such a method up by its name.
_SCHEMA_LIBRARIES = ("pydantic", "msgspec")  # They describe a dataclass by its docstring, wherever a type names it.
_INSPECTORS = {
    StatementChange.DOCSTRING: mentions.READS_DOCSTRINGS,
    StatementChange.ANNOTATIONS: mentions.READS_ANNOTATIONS,
    StatementChange.SIGNATURE: mentions.READS_ANNOTATIONS,
}


def follow(spread: Spread, old: Module, new: Module, definitions: list[Definition]) -> Iterator[tuple[str, int]]:
    """Tell `spread` of each edit in turn. Yields what was edited, in words, and its line."""
    imports = [each for each in definitions if statements.imported(each.new) and not each.classes]
    for definition in (each for each in definitions if each not in imports):
        _definition(spread, old, new, definition)
        name = f"`{definition.name}`" if definition.name else "a statement"
        is_the_module_s = definition.change is StatementChange.DOCSTRING and not definition.name
        yield definition.change.value.format("the module" if is_the_module_s else name), definition.new.lineno
    if imports:
        _imports(spread, new, imports)
        yield "the imports changed", imports[0].new.lineno


def _definition(spread: Spread, old: Module, new: Module, definition: Definition) -> None:
    change, statement, classes, path = definition.change, definition.new, definition.classes, new.path
    if change is not StatementChange.DOCSTRING:  # That alone cannot stop an import.
        spread.reload.add(path)
    is_plain = spread.is_plain(new, statement, classes) and not new.calls_out(statement)
    is_test = spread.record.is_test_file(path) and isinstance(statement, FUNCTIONS) and statements.is_test(statement)
    if change is StatementChange.DOCSTRING and ">>>" in ast.unparse(definition.old) + ast.unparse(statement):
        spread.reach(spread.record.bit(f"file:{path}"))
    if is_test or not is_plain or not _follow_narrowly(spread, new, definition):
        _follow_widely(spread, old, new, definition)


def _follow_narrowly(spread: Spread, module: Module, definition: Definition) -> bool:
    """Whether the edit leaves most users of a plain function or class as they were. If so, it is followed."""
    statement, classes = definition.new, definition.classes
    if definition.change in _INSPECTORS and _is_narrow(spread, module, definition):
        if isinstance(statement, FUNCTIONS):  # A property holds a copy of its docstring.
            spread.explained.add((module.path, definition.name))
        spread.inspected(module, statement, classes, _INSPECTORS[definition.change])
        return True
    if _is_private_method(spread, module, definition):
        _member(spread, module, definition)
        spread.inspected(module, statement, classes, ())
        searches = [MentionSearch(mentions.by_computed_name, word) for word in mentions.READS_MEMBERS]
        spread.among_holders(module.path, classes[0].name, searches)
        return True
    return False


def _follow_widely(spread: Spread, old: Module, new: Module, definition: Definition) -> None:
    is_removed, statement = definition.change is StatementChange.REMOVED, definition.new
    if is_removed or definition.old is not statement:
        _check_removed(spread, old, definition)
        spread.disturb(old, definition.old, definition.classes)
    if not is_removed:
        spread.disturb(new, statement, definition.classes)
    if not is_removed and "TYPE_CHECKING" not in statements.described(statement):
        for inner in statements.in_scope([statement]):
            for source, _, _ in statements.imported(inner):
                _check_new_library(spread, new, source)


def _is_narrow(spread: Spread, module: Module, definition: Definition) -> bool:
    """Follows the callers of a function with a new signature, unless Python or pytest is what calls it."""
    name = getattr(definition.new, "name", "")
    if definition.change is StatementChange.DOCSTRING:
        return not _may_be_in_a_schema(spread, definition)
    if definition.change is not StatementChange.SIGNATURE:
        return name not in ("__init__", "__new__", "__call__")
    if not definition.classes or name.endswith("__") or spread.record.is_test_file(module.path):
        return False
    _member(spread, module, definition)
    return True


def _may_be_in_a_schema(spread: Spread, definition: Definition) -> bool:
    if isinstance(definition.new, FUNCTIONS) or not definition.classes:
        return False
    has_fields = any(isinstance(each, ast.AnnAssign) for each in definition.classes[-1].body)
    is_made = bool(definition.classes[-1].decorator_list or definition.classes[-1].bases)
    return has_fields and is_made and not spread.record.modules.isdisjoint(_SCHEMA_LIBRARIES)


def _is_private_method(spread: Spread, module: Module, definition: Definition) -> bool:
    statement = definition.new
    if not (definition.classes and isinstance(statement, FUNCTIONS) and _PRIVATE.fullmatch(statement.name)):
        return False
    decorators = statements.described([*statement.decorator_list, *getattr(definition.old, "decorator_list", ())])
    is_simple = definition.change is not StatementChange.CHANGED and not re.search("abstract|fixture", decorators)
    return is_simple and not spread.record.is_test_file(module.path) and not _is_abstract(spread, statement.name)


def _is_abstract(spread: Spread, name: str) -> bool:
    """Whether any class requires a method of this name, so that a class which lacks it cannot be instantiated."""
    paths = [path for path in spread.record.mentioning(name) if spread.record.source(path).mentions("abstractmethod")]
    return any(
        isinstance(each, FUNCTIONS) and each.name == name and "abstract" in statements.described(each.decorator_list)
        for module in filter(None, map(spread.modules.get, paths))
        for each in module.all_statements
    )


def _member(spread: Spread, module: Module, definition: Definition) -> None:
    name = definition.name.rpartition(".")[2]
    mangled = f"_{definition.classes[-1].name.lstrip('_')}{name}"
    for each in (name, mangled):
        spread.explained.add((module.path, definition.name.removesuffix(name) + each))
        spread.follow(MentionSearch(mentions.as_member, each, module.path))


def _check_removed(spread: Spread, old: Module, definition: Definition) -> None:
    """What a library held of a module that only tests import is not on record."""
    record, decorators = spread.record, getattr(definition.old, "decorator_list", ())
    is_unknown = old.path in record.importers and old.path not in record.held and not record.is_test_file(old.path)
    is_decorated = any(old.is_from_library(names[0]) for names in map(statements.chain, decorators) if names)
    if is_unknown and is_decorated and old.calls_out(definition.old):
        spread.everything("a library may have kept what was there before")


def _imports(spread: Spread, module: Module, definitions: list[Definition]) -> None:
    record, path = spread.record, module.path
    sides = [
        [each.new for each in definitions if (each.change is StatementChange.REMOVED) == was] for was in (True, False)
    ]
    before, after = ([item for each in side for item in sorted(statements.imported(each))] for side in sides)
    spread.reload.add(path)
    for source, name, alias in set(before) ^ set(after):
        if source == "__future__":
            _future(spread, module)
        elif name == "*":
            spread.imports.rerun(path)
        else:
            spread.change(path, alias)
    if record.is_test_file(path):
        return
    for source, name, _ in after:
        if spread.modules.is_own(source):
            _own_import(spread, module, [module.source_stem(source), name], _is_moved(source, definitions))
        _check_new_library(spread, module, source)


def _check_new_library(spread: Spread, module: Module, source: str) -> None:
    is_known = source in spread.record.modules or source == "__future__" or statements.is_standard(source)
    if not (is_known or spread.modules.is_own(source) or spread.record.is_test_file(module.path)):
        spread.everything(f"{source} was never loaded before, and may change other libraries")


def _is_moved(source: str, definitions: list[Definition]) -> bool:
    """Whether the very same import statement was removed at one place and added at another, or names reordered."""
    texts = [
        ast.dump(each.new) for each in definitions if any(item[0] == source for item in statements.imported(each.new))
    ]
    removed, added = (_in_order(definitions, was_removed) for was_removed in (True, False))
    is_sorted_anew = [name for name in removed if name in added] != [name for name in added if name in removed]
    return is_sorted_anew or len(texts) > len(set(texts))


def _in_order(definitions: list[Definition], was_removed: bool) -> list[str]:
    side = (each.new for each in definitions if (each.change is StatementChange.REMOVED) == was_removed)
    return [alias.name for statement in side for alias in getattr(statement, "names", ())]


def _future(spread: Spread, module: Module) -> None:
    """Annotations become strings, or cease to be. That matters where a decorator or a base class reads them."""
    for statement, classes, in_function in statements.on_lines(module.tree.body, set(spread.record.lines(module.path))):
        is_annotated = isinstance(statement, (*FUNCTIONS, ast.AnnAssign))
        if is_annotated and not in_function and not spread.is_plain(module, statement, classes):
            spread.disturb(module, statement, classes)
        elif is_annotated and not in_function:
            spread.inspected(module, statement, classes, mentions.READS_ANNOTATIONS)
    spread.reach(spread.record.source(module.path).reach & spread.record.kind("test"))


def _own_import(spread: Spread, module: Module, stems: list[str], is_moved: bool) -> None:
    """A module that is now loaded sooner may meet a cycle, or join a registry at another place."""
    order = list(spread.record.importers)  # In which their imports ended.
    later = order[order.index(module.path) :] if module.path in order else []
    for other in (other for each in stems for other in spread.modules.by_stem.get(each, ())):
        if is_moved or (other in later and other != module.path):
            spread.reload.add(other)
            spread.imports.left_elsewhere(other)


def dropped_imports(spread: Spread, old: Module, lines: Lines, new: Module | None) -> Iterator[str]:
    """Follow the modules that a file no longer loads, anywhere in it. Yields their names."""
    still = set(_import_statements(new)) if new else set()
    kept = set().union(*(_loaded(*each) for each in still))
    for source, name, ran in _ran_imports(old, lines):
        if ran and spread.modules.is_own(source) and (source, name) not in still:
            for each in (old.source_stem(source), name):
                spread.unlinked.update(spread.modules.by_stem.get(each, ()))
        for dropped in sorted(_loaded(source, name) & spread.record.modules - kept if ran else ()):
            if not spread.modules.is_own(dropped) and not _is_imported_elsewhere(spread, dropped):
                kept.add(dropped)
                if not statements.is_standard(dropped):
                    spread.dropped.add(dropped)
                    spread.reload.add(old.path)
                elif "." in dropped:  # It was an attribute of its package.
                    spread.follow(MentionSearch(mentions.as_member, dropped.rpartition(".")[2]))
                yield dropped


def _import_statements(module: Module) -> Iterator[tuple[str, str]]:
    return ((source, name) for each in module.all_statements for source, name, _ in statements.imported(each))


def _ran_imports(module: Module, lines: Lines) -> Iterator[tuple[str, str, bool]]:
    for each in module.all_statements:
        for source, name, _ in statements.imported(each):
            yield source, name, any(map(lines.get, own_lines(each)))


def _loaded(source: str, name: str) -> set[str]:
    """The modules that an import may load: its packages, and a name that is a module."""
    parts = f"{source}.{name}".rstrip(".").split(".")
    return {".".join(parts[:end]) for end in range(1, len(parts) + 1)}


def _is_imported_elsewhere(spread: Spread, module: str) -> bool:
    package, _, name = map(str.encode, module.rpartition("."))
    whole = re.escape(module.encode())
    pattern = re.compile(
        rb"^(?:(?:import|from) %b\b|from %b import .*\b%b\b)" % (whole, re.escape(package), name), re.M
    )
    return any(pattern.search(spread.record.source(path).text) for path in spread.record.mentioning(name.decode()))
