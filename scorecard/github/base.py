"""Which commit an event's change is compared with."""

import re
from pathlib import Path
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.github import workflow
from scorecard.github.checkout import Checkout
from scorecard.github.event import Event


class Base(NamedTuple):
    commit: str | None  # None: judge the whole tree.
    reason: str
    caveat: str = ""  # What cannot be judged, for want of history.


def find_base(event: Event, token: str, folder: Path, wanted: str = "") -> Base:
    """Fetches what the checkout lacks. `wanted` is the input `diff`. With no base the whole tree is judged."""
    if wanted.lower() in ("none", "false"):
        return Base(None, "the input `diff` asks for it")
    checkout = Checkout(folder, event, token)
    head = checkout.commit("HEAD")
    if wanted.lower() not in ("", "auto", "true"):
        base = _named(checkout, head, wanted)
    elif not head:
        return Base(None, "the folder is not a git checkout")
    elif event.name in _FINDERS:
        base = _FINDERS[event.name](checkout, event, head)
    else:
        return Base(None, f"the event {event.name or '(none)'} has no base")
    if head and base.commit:
        if checkout.merge_base(base.commit, head) == head:
            return Base(None, f"the checkout holds nothing beyond {base.reason}")
        checkout.fetch_contents(base.commit, head)
    return base


def fetch_parent(event: Event, token: str, folder: Path) -> None:
    """With no base, `--mutation diff` takes the lines of the last commit."""
    checkout = Checkout(folder, event, token)
    if not checkout.commit("HEAD~1") and (head := checkout.commit("HEAD")):
        checkout.deepen(head, 1)


def _pull_request(checkout: Checkout, event: Event, head: str) -> Base:
    commits = event.get("pull_request", "commits") or 0
    parents = checkout.parents(head)
    # The payload's base.sha can be stale. GitHub's merge commit names the base that it really used.
    tip = event.get("pull_request", "head", "sha")
    if len(parents) == 2 and head != tip and (head == event.sha or parents[1] == tip):
        return _reach(checkout, parents[0], head, "the pull request's base", commits)
    branch = event.get("pull_request", "base", "ref")
    base = (branch and _branch(checkout, branch)) or _commit_id(event.get("pull_request", "base", "sha"))
    return _reach(checkout, base, head, "the pull request's base branch", commits)


def _push(checkout: Checkout, event: Event, head: str) -> Base:
    if event.ref == f"refs/heads/{event.default_branch}" or not event.default_branch:
        return Base(None, "this is the default branch")
    if not event.ref.startswith("refs/heads/"):
        return Base(None, "this is a tag")
    before = None if event.get("forced") else _commit_id(event.get("before"))
    if before and checkout.connect(before, head) and checkout.merge_base(before, head) == before:
        return Base(before, "the branch before this push")
    return _reach(checkout, _branch(checkout, event.default_branch), head, "the default branch")


def _merge_group(checkout: Checkout, event: Event, head: str) -> Base:
    return _reach(checkout, _commit_id(event.get("merge_group", "base_sha")), head, "the merge queue's base")


_FINDERS = {
    "pull_request": _pull_request,
    "pull_request_review": _pull_request,
    "pull_request_review_comment": _pull_request,
    "pull_request_target": _pull_request,
    "push": _push,
    "merge_group": _merge_group,
}


def _reach(checkout: Checkout, base: str | None, head: str, name: str, commits: int = 0) -> Base:
    if base and checkout.connect(base, head, commits):
        return Base(base, name)
    usable = bool(base and checkout.merge_base(base, head))
    caveat = "The change's earlier commits were out of reach, and are not scanned for secrets."
    effect = caveat if usable else f"The whole tree is judged instead. {caveat}"
    workflow.warn(
        ScError(
            f"Cannot get the history from {name} to this commit: {checkout.problem or 'they share none'}. {effect}",
            "Give the job `contents: read`, or set `fetch-depth: 0` on actions/checkout.",
        )
    )
    return Base(base, name, caveat) if usable else Base(None, f"{name} is out of reach", caveat)


def _named(checkout: Checkout, head: str | None, wanted: str) -> Base:
    base = _resolve(checkout, head, wanted) if head else None
    if not (head and base and (checkout.connect(base, head) or checkout.merge_base(base, head))):
        raise ScError(
            f"cannot compare with {wanted}: {checkout.problem or 'the checkout shares no commit with it'}",
            "Correct the input `diff`, or leave it empty to use the event's base.",
        )
    return Base(base, f"the input `diff` ({wanted})")


def _resolve(checkout: Checkout, head: str, wanted: str) -> str | None:
    if found := checkout.commit(wanted):
        return found
    if steps := re.fullmatch(r"HEAD((?:[~^]\d{0,4})+)", wanted):
        checkout.deepen(head, sum(int(number or 1) for number in re.split("[~^]", steps[1])[1:]))
        return checkout.commit(wanted)
    if ":" in wanted:  # To `git fetch` that names a local ref to overwrite.
        return None
    return checkout.fetch_tip(wanted.removeprefix("refs/remotes/").removeprefix("origin/"))


def _branch(checkout: Checkout, name: str) -> str | None:
    return checkout.commit(f"refs/remotes/origin/{name}") or checkout.fetch_tip(f"refs/heads/{name}")


def _commit_id(value: object) -> str | None:
    """All zeros stands for "no commit"."""
    return value if isinstance(value, str) and re.fullmatch("[0-9a-f]{40,64}", value) and value.strip("0") else None
