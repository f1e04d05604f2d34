"""Processes that a server detached and then left behind."""

from scorecard.base import processes

adopt = processes.adopt_orphans
