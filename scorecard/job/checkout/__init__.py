"""A side of a change as a folder that tools can run in, without touching the user's files. See docs/checkout.md."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard.git.repository import Repository
from scorecard.git.tree import Tree

if TYPE_CHECKING:
    from scorecard.job.checkout.copy import Copy
    from scorecard.job.checkout.notes import Notes

HEAD = "head"


class Side:
    """A tree, and where to find it on disk.

    The side named "head" is the user's own folder, unless that differs from the tree in a way that a tool could
    notice. A side of any other name is always a copy, which is kept between runs and may be written to.
    """

    def __init__(
        self, tree: Tree, repository: Repository | None = None, name: str = HEAD, *, with_data: bool = True
    ) -> None:
        """Without `with_data`, a copy gets the installed environments, but no other ignored file."""
        self.tree = tree
        self.name = name
        self.until_closed = ExitStack()
        self.too_large: list[str] = []  # The ignored paths that a copy of this side had to leave out.
        # Whether the tests use one of the untracked notes, by their record. None if that is not known.
        self.are_notes_used: Callable[[], bool | None] = lambda: None
        self._repository = repository
        self._with_data = with_data
        self._copy: Copy | None = None
        self._folder: Path | None = None
        self._again: Side | None = None
        self._guard = threading.Lock()

    @cached_property
    def uncommitted(self) -> list[str]:
        """The paths at which the user's folder differs from the tree."""
        from scorecard.job.checkout import difference

        return difference.between(self.tree, self._repository) if self._repository and not self.tree.folder else []

    @cached_property
    def is_copy(self) -> bool:
        if self.name != HEAD or self.tree.absent:  # A sparse checkout lacks files that tools need.
            return True
        if not self.uncommitted:
            return False
        are_used = self.are_notes_used() if self._notes else None
        if are_used or (are_used is False and self._notes and self._notes.are_out_of_reach(with_code=False)):
            return are_used
        return not self.has_only_unnamed_notes

    @cached_property
    def _notes(self) -> "Notes | None":
        from scorecard.job.checkout import notes

        return notes.among(self.uncommitted, self.tree, self._repository) if self._repository else None

    @cached_property
    def has_only_unnamed_notes(self) -> bool:
        """Whether the user's folder adds only notes, and a search of the code finds no way to one of them."""
        return self._notes is not None and self._notes.are_out_of_reach()

    def choose_copy(self) -> None:
        """For a caller who knows that a test uses one of the notes. A place that is already in use stays."""
        if self._folder is None:
            self.is_copy = True

    def checkout(self) -> Path:
        """The root folder. A copy is brought up to date on first use."""
        with self._guard:
            if self._folder is None:
                self._folder = self._make()
            return self._folder

    def again(self) -> "Side":
        """The same tree in a copy. There is only one, since a second would wait for the first one's lock."""
        with self._guard:
            if self._again is None:
                self._again = Side(self.tree, self._repository, "again")
                self.until_closed.callback(self._again.close)
            return self._again

    @property
    def own(self) -> Path:
        """A folder beside a copy that lasts as long as it does, for products that can live outside the tree."""
        self.checkout()
        assert self._copy
        return self._copy.own

    def _adopt(self, copy: "Copy") -> None:
        """For a subclass that makes its copy, and updates it, by itself."""
        self.is_copy, self._copy, self._folder = True, copy, copy.root

    def close(self) -> None:
        self.until_closed.close()

    def _make(self) -> Path:
        user = self._repository.root if self._repository else self.tree.folder
        assert user
        if not self.is_copy:
            return user
        from scorecard.job.checkout import homes
        from scorecard.job.checkout.copy import Copy

        if self._copy is None:
            home = homes.reserve(user, self.name, self.until_closed)
            self._copy = Copy(self.tree, self._repository, user, home, with_data=self._with_data)
            self.too_large += self._copy.too_large
        self._copy.update()
        return self._copy.root
