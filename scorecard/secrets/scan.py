"""The secrets in one file, of any size or encoding."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import BinaryIO, NamedTuple

from scorecard.secrets.assignments import CODE
from scorecard.secrets.find import find
from scorecard.secrets.kinds import Kind, Patterns, SecretSpan, regex, team_kinds

BLOCK = 1 << 19
_MARGIN = 20_000  # What a block sees of its neighbours, so that no secret is cut in two.
_COMMENT_REACH = 1000  # One comment must not silence the whole of a minified line.
_WIDE = Kind("wide", "UTF-16 or UTF-32 text", r"(?:[!-~]\x00{1,3}){6}")
_ALLOW = rb"\b(?:sc|gitleaks):allow\b|pragma: ?(?:allow|white)list[ -]secret"
_ALLOW_NEXT = rb"pragma: ?allowlist[ -]nextline[ -]secret[^\n]*\n[^\n]*\Z"
# Formats in which a comment may follow a value. In .ini, .properties and many readers of .env it would join the value.
_COMMENTED = (
    *CODE, ".sh", ".bash", ".zsh", ".ps1", ".yml", ".yaml", ".toml", ".tf", ".tfvars", ".hcl", ".sql", ".xml",
    ".config", ".jsonc", ".json5", ".gradle", ".kts", ".mts", ".cts", ".md",
)  # fmt: skip


class Secret(NamedTuple):
    """One secret in a file. Its value is for comparing, and must never be shown."""

    kind: str
    description: str
    line: int
    column: int
    silenced: bool  # By a comment on its line.
    value: bytes
    member: str | None = None  # In an archive, the member whose line it is. A lone compressed stream has no name.

    def __repr__(self) -> str:
        return f"<{self.rule} at {self.line}:{self.column}>"

    @property
    def rule(self) -> str:
        return f"secrets.{self.kind}"


def scan(path: str, data: bytes, patterns: Patterns = ()) -> list[Secret]:
    """The secrets in a file's content, less those that a comment allows. `path` only tells its language."""
    return [secret for secret in scan_bytes(path, data, team_kinds(patterns)) or () if not secret.silenced]


def scan_bytes(path: str, data: bytes, team: Sequence[Kind]) -> list[Secret] | None:
    """As `scan_stream`, but quicker for the usual file, which is small."""
    if (
        len(data) > BLOCK
        or data.startswith(codecs.BOM_UTF8)
        or (b"\0" in data and (is_compiled(data) or _is_wide(data)))
    ):
        return scan_stream(path, io.BytesIO(data), team)
    spans = find(path, data, team)
    return list(_located(data, spans, (1, 1, 0))) if spans else []


def scan_stream(path: str, stream: BinaryIO, team: Sequence[Kind] = ()) -> list[Secret] | None:
    """Every secret, with memory that does not grow with the file. None for a compiled file, which is not scanned."""
    stream.seek(0)
    head = stream.read(4096)
    if is_compiled(head):
        return None
    is_wide = False

    def blocks() -> Iterator[bytes]:
        nonlocal is_wide
        stream.seek(3 if head.startswith(codecs.BOM_UTF8) else 0)
        while block := stream.read(BLOCK):
            is_wide = is_wide or _is_wide(block)
            yield block

    found = list(_scan_blocks(path, blocks(), team))
    if is_wide:
        seen = {secret.value for secret in found}
        found += [secret for secret in _scan_blocks(path, _narrowed(stream), team) if secret.value not in seen]
    return found


def _narrowed(stream: BinaryIO) -> Iterator[bytes]:
    """The file again, as UTF-16 text. Without a BOM, or mixed with other text, dropping NULs reads it as well."""
    stream.seek(0)
    start = stream.read(4)
    stream.seek(0)
    blocks = iter(partial(stream.read, BLOCK), b"")
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and start != codecs.BOM_UTF32_LE:
        return (text.encode() for text in codecs.iterdecode(blocks, "utf-16", "replace"))
    return (block.replace(b"\0", b"") for block in blocks)


def _is_wide(data: bytes) -> bool:
    return b"\0" in data and bool(regex(_WIDE).search(data))


def _scan_blocks(path: str, blocks: Iterable[bytes], team: Sequence[Kind]) -> Iterator[Secret]:
    line, column = 1, 1
    for window, start, end, is_last in _windows(blocks):
        spans = [span for span in find(path, window, team) if start <= span.start < end]
        yield from _located(window, spans, (line, column, start))
        if not is_last:
            line, column = _advance(line, column, window[start:end])


def _located(data: bytes, spans: Iterable[SecretSpan], origin: tuple[int, int, int]) -> Iterator[Secret]:
    """`origin` is a line, a column and their offset, before the first span."""
    line, column, start = origin
    for span in spans:
        line, column = _advance(line, column, data[start : span.start])
        start = span.start
        yield Secret(span.kind.id, span.kind.description, line, column, _is_allowed(data, span), span.value)


def _windows(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, int, int, bool]]:
    """Overlapping pieces of the text, each with the range that is its own, and whether it is the last."""
    window, start = b"", 0
    for block in blocks:
        if len(window) > 2 * _MARGIN:
            yield window, start, len(window) - _MARGIN, False
            window, start = window[-2 * _MARGIN :], _MARGIN
        window += block
    yield window, start, len(window), True


def _advance(line: int, column: int, passed: bytes) -> tuple[int, int]:
    _, newline, rest = passed.rpartition(b"\n")
    return line + passed.count(b"\n"), (1 if newline else column) + len(rest.decode("utf-8", "replace"))


def _is_allowed(data: bytes, span: SecretSpan) -> bool:
    """A key that takes several lines may have its comment on the first."""
    before = data[max(0, span.start - _COMMENT_REACH) : span.start]
    after = data[span.start : span.end + _COMMENT_REACH]
    line = re.split(rb"[\r\n]", before)[-1] + re.split(rb"[\r\n]", after, maxsplit=1)[0]
    return bool(re.search(_ALLOW, line) or re.search(_ALLOW_NEXT, before))


def takes_comment(path: str, secret: Secret) -> bool:
    """Whether a comment can allow this secret without changing what the file means."""
    is_data = path.endswith((".map", ".min.js")) or secret.member is not None
    return path.endswith(_COMMENTED) and not is_data and secret.kind != "private_key"


def is_compiled(head: bytes) -> bool:
    """Whether a file that begins so is ELF, Mach-O, PE, Wasm or an `ar` library. Text that only begins alike is not."""
    if head.startswith(b"MZ"):
        return head.startswith(b"PE\0\0", int.from_bytes(head[60:64], "little"))
    mach_o = b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xfe\xed\xfa", b"\xca\xfe\xba\xbe\0\0\0\x02"
    magic = b"\x7fELF", b"\0asm", b"!<arch>\n", *mach_o
    return head.startswith(magic) and b"\0" in head[4:]
