"""Questions about single statements: what they say, bind and mention, and whether running them can do harm."""

import ast
import builtins
import re
import sys
from collections.abc import Iterable, Iterator, Set

from scorecard.packs.python.syntax import DEFINITIONS, FUNCTIONS, blocks, is_docstring

_PLAIN_CALLS = frozenset(
    """bool bytes compile dict float frozenset int len list max min object range set sorted str sum tuple field auto
    Decimal Fraction NamedTuple NewType ParamSpec Path TypeVar getLogger namedtuple timedelta deque defaultdict
    OrderedDict Lock RLock join format split keys values items property dataclass lru_cache
    startswith endswith lower upper strip lstrip rstrip encode decode partition rpartition splitlines escape
    isinstance issubclass hasattr abs round chr ord zip enumerate reversed any all fromkeys maketrans
    cast partial""".split()
)
_PLAIN_DECORATORS = frozenset(
    """property setter getter deleter staticmethod classmethod abstractmethod overload override final cache lru_cache
    cached_property contextmanager asynccontextmanager dataclass total_ordering runtime_checkable unique""".split()
)
_PLAIN_BASE_MODULES = frozenset({"abc", "cabc", "collections", "enum", "t", "typing", "typing_extensions"})


def header(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a statement that are not in the statements inside it."""
    pending = [node]
    for current in pending:
        yield current
        pending += [child for child in ast.iter_child_nodes(current) if not isinstance(child, ast.stmt)]


def signature(statement: ast.stmt) -> str:
    """What a statement says, less its position and the statements inside it."""
    parts = [_described(statement)]
    if isinstance(statement, DEFINITIONS) and is_docstring(statement.body[0]):
        parts.append(_described(statement.body[0]))
    return "\0".join(parts)


def _described(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(_described(item) for item in value if not isinstance(item, ast.stmt))}]"
    if isinstance(value, ast.AST):
        return f"{type(value).__name__}({','.join(_described(field) for _, field in ast.iter_fields(value))})"
    return hex(value) if type(value) is int else repr(value)


def bound(statement: ast.stmt) -> set[str]:
    """The names that a statement, or one inside it, binds in the statement's own scope."""
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    nodes = list(header(statement))
    inner = {id(name) for node in nodes if isinstance(node, ast.comprehension) for name in ast.walk(node.target)}
    names = {name for node in nodes if id(node) not in inner for name in _binds(node)}
    return names.union(*(bound(each) for block in blocks(statement) for each in block))


def _binds(node: ast.AST) -> Iterable[str]:
    if isinstance(node, ast.Name):
        return () if isinstance(node.ctx, ast.Load) else (node.id,)
    if isinstance(node, ast.alias):
        return ((node.asname or node.name).partition(".")[0],)
    if isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar | ast.MatchMapping):
        return filter(None, [getattr(node, "name", None), getattr(node, "rest", None)])
    return ()


def mentioned(nodes: Iterable[ast.AST]) -> set[str]:
    """Every identifier, in strings too: `patch("shop.tax.rate")` uses `rate`."""
    words: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Constant):
            words.update(re.findall(r"\w+", node.value) if isinstance(node.value, str) else ())
        elif isinstance(node, ast.alias):
            words.update(node.name.split("."))
        elif isinstance(node, ast.MatchClass):
            words.update(node.kwd_attrs)
        elif isinstance(node, ast.Name | ast.Attribute):
            words.add(last_name(node))
    return words


def last_name(node: ast.AST) -> str:
    """`c` of `a.b.c`, `a.b.c(...)` and `a.b.c[...]`."""
    if isinstance(node, ast.Call | ast.Subscript):
        return last_name(node.func if isinstance(node, ast.Call) else node.value)
    return getattr(node, "attr", None) or getattr(node, "id", "")


def first_name(node: ast.AST) -> str:
    return first_name(node.value) if isinstance(node, ast.Attribute | ast.Subscript) else getattr(node, "id", "")


def is_test(statement: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return statement.name.startswith("test") and not any(
        "fixture" in last_name(decorator) for decorator in statement.decorator_list
    )


def imported(statement: ast.stmt) -> set[tuple[str, str, str]]:
    """Module, name and alias for each thing that an import statement brings in."""
    if isinstance(statement, ast.ImportFrom):
        module = "." * statement.level + (statement.module or "")
        return {(module, alias.name, alias.asname or alias.name) for alias in statement.names}
    aliases = statement.names if isinstance(statement, ast.Import) else []
    return {(alias.name, "", (alias.asname or alias.name).partition(".")[0]) for alias in aliases}


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names and module != "__future__"


def only_binds(statement: ast.stmt, managed: Set[str]) -> bool:
    """Whether a statement that runs at import does nothing but give names their values.

    Such a statement can reach a test only through those names. `managed` holds the classes that can be reached
    without theirs.
    """
    if isinstance(statement, DEFINITIONS) and not has_plain_header(statement, managed):
        return False
    if isinstance(statement, FUNCTIONS):
        return True
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return all(is_standard(module) and name != "*" for module, name, _ in imported(statement))
    if isinstance(statement, ast.If) and last_name(statement.test) == "TYPE_CHECKING":
        return all(only_binds(each, managed) for each in statement.orelse)
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.Pass | ast.If | ast.ClassDef):
        return is_docstring(statement)
    inner = (each for block in blocks(statement) for each in block)
    return all(map(_is_harmless, header(statement))) and all(only_binds(each, managed) for each in inner)


def invoked(statement: ast.stmt) -> set[str]:
    """The names of what a statement calls, or decorates with, when it runs at import."""
    calls = [node for node in header(statement) if isinstance(node, ast.Call)]
    inner = [] if isinstance(statement, FUNCTIONS) else [each for block in blocks(statement) for each in block]
    return set(map(last_name, [*calls, *getattr(statement, "decorator_list", ())])).union(*map(invoked, inner))


def has_plain_header(definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, managed: Set[str]) -> bool:
    if any(last_name(decorator) not in _PLAIN_DECORATORS for decorator in definition.decorator_list):
        return False
    if isinstance(definition, ast.ClassDef):
        if definition.keywords or definition.name in managed or "*" in managed:
            return False
        return all(_is_plain_base(base, managed) for base in definition.bases)
    return all(map(_is_harmless, header(definition)))


def _is_plain_base(base: ast.expr, managed: Set[str]) -> bool:
    name = last_name(base)
    local = first_name(base) == name and (name not in managed or hasattr(builtins, name))
    return local or first_name(base) in _PLAIN_BASE_MODULES


def _is_harmless(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) in _PLAIN_CALLS
    if isinstance(node, ast.Attribute | ast.Subscript):
        return isinstance(node.ctx, ast.Load)
    return not isinstance(node, ast.Await)
