"""Adding a hook to a .pre-commit-config.yaml. The file is edited as text, so that all else in it stays as it was."""

import json
from importlib import metadata
from itertools import chain
from typing import Any

import yaml

from scorecard.base.errors import ScError

FILE_NAME = ".pre-commit-config.yaml"

_MAX_BYTES, _MAX_VALUES = 256 << 10, 100_000
_LOCAL_HOOKS = {
    "sc": ("Scorecard", "scorecard hook"),
    "sc-quick": ("Scorecard (no tests)", "scorecard hook --quick"),
}


def installed_from() -> tuple[str, str] | None:
    """The git repository and commit that this installation came from, if it came from one."""
    from urllib.parse import urlsplit

    origin = json.loads(metadata.distribution("scorecard-gate").read_text("direct_url.json") or "{}")
    source = origin.get("vcs_info", {})
    if source.get("vcs") != "git" or urlsplit(origin["url"]).password:
        return None
    return origin["url"], source["commit_id"]


def entry(hook: str, source: tuple[str, str] | None) -> dict[str, Any]:
    """An item of `repos`: pinned to a repository and revision, or else calling the installed command."""
    if source:
        return {"repo": source[0], "rev": source[1], "hooks": [{"id": hook}]}
    name, command = _LOCAL_HOOKS[hook]
    settings = {"language": "system", "pass_filenames": False, "always_run": True, "require_serial": True}
    stages = ["pre-commit", "pre-merge-commit", "pre-push", "manual"]
    return {"repo": "local", "hooks": [{"id": hook, "name": name, "entry": command, **settings, "stages": stages}]}


def with_hook(data: bytes, item: dict[str, Any]) -> bytes:
    """The config with `item` as its last repository; the same bytes if it has that hook already."""
    try:
        text = _text(data)
        before = yaml.safe_load(text) or {}
        repos = before.get("repos") or []
        if any(hook["id"] == item["hooks"][0]["id"] for repo in repos for hook in repo.get("hooks") or []):
            return data
        edited = _inserted(text, item)
        if yaml.safe_load(edited) != before | {"repos": [*repos, item]}:
            raise ValueError("its layout is one that cannot be added to")
    except (yaml.YAMLError, ValueError, AttributeError, TypeError, LookupError, RecursionError) as error:
        reason = " ".join(str(error).split())
        fix = f"It was left as it is. Correct it, or add this under `repos` yourself:\n{_dump(item, 2)}"
        raise ScError(f"{FILE_NAME} is not a pre-commit config that can be edited: {reason}", fix) from None
    return edited.encode("utf-8-sig" if data.startswith(b"\xef\xbb\xbf") else "utf-8")


def _text(data: bytes) -> str:
    """Decode the config, and refuse one whose aliases expand to too many values to compare."""
    if len(data) > _MAX_BYTES:
        raise ValueError(f"it is larger than {_MAX_BYTES >> 10} KiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not saved as UTF-8") from None
    nodes = [yaml.compose(text, yaml.SafeLoader)]
    for node in nodes:
        if isinstance(node, yaml.CollectionNode):
            nodes += chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
        if len(nodes) > _MAX_VALUES:
            raise ValueError(f"it stands for more than {_MAX_VALUES:,} values")
    return text


def _inserted(text: str, item: dict[str, Any]) -> str:
    if "\r" in text.replace("\r\n", ""):
        raise ValueError("a line ends in a carriage return alone")
    newline = "\r\n" if "\r\n" in text else "\n"
    text += newline if text and not text.endswith("\n") else ""
    root = yaml.compose(text)
    node = next((value for key, value in root.value if key.value == "repos"), None) if root else None
    if node is None:
        return text + f"repos:\n{_dump(item, 2)}".replace("\n", newline)
    start, end = node.start_mark.index, node.end_mark.index
    if not node.value or isinstance(node, yaml.ScalarNode):  # `repos:` or `repos: []`
        line_end = text.index("\n", end) + 1
        return text[:start].rstrip(" ") + text[end:line_end] + _dump(item, 2).replace("\n", newline) + text[line_end:]
    if node.flow_style:
        end = node.value[-1].end_mark.index
        return f"{text[:end]}, {json.dumps(item)}{text[end:]}"
    lines = text[:end].split("\n")[:-1]
    while not lines[-1].strip() or lines[-1].startswith("#"):  # These belong to the key that follows.
        lines.pop()
    end = sum(len(line) + 1 for line in lines)
    return text[:end] + _dump(item, node.start_mark.column).replace("\n", newline) + text[end:]


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _dump(item: dict[str, Any], indent: int) -> str:
    text = yaml.dump([item], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    return "".join(" " * indent + line for line in text.splitlines(keepends=True))
