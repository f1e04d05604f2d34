"""Parsers that several checks share."""
