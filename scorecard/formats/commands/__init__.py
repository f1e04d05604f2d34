"""The commands that a repository keeps in its hooks, CI pipelines, task runners and scripts."""

from collections.abc import Callable

Read = Callable[[str], str | None]
"""The text of a file, by its path from the repository's root. None when there is no such file."""
