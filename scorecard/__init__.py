"""Scorecard: the verdict of the full run, at the cost of the diff."""

__version__ = "0.2.0"
