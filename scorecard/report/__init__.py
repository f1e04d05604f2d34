"""Renderers of a validated report."""
