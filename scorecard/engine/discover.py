"""Finding the projects of the analyzed folder."""

from dataclasses import dataclass

from scorecard import packs
from scorecard.config import invalid
from scorecard.engine.job import Pack
from scorecard.engine.scope import Scope
from scorecard.errors import ScError
from scorecard.git.change import Change


@dataclass(frozen=True)
class Project:
    pack: Pack
    prefix: str


def discover(change: Change, scope: Scope, chosen: str) -> list[Project]:
    known = {pack.name: pack for pack in packs.ALL}
    if chosen:
        if chosen not in known:
            raise invalid(f"{chosen!r} is not a pack", f"Use one of: {', '.join(known)}.")
        return [Project(known[chosen], change.prefix)]
    tree = change.head.tree
    marked = [pack for pack in known.values() if any(change.prefix + marker in tree for marker in pack.markers)]
    if not marked:
        raise ScError(
            "no language pack matches this folder",
            "Pass --pack, or set `pack` in analyzer.toml. `--only secrets` needs no pack.",
        )
    return [Project(pack, change.prefix) for pack in marked]
