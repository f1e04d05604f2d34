"""`digest` is in scorecard.selection.inputs."""

from scorecard.selection.inputs import digest

__all__ = ["digest"]
