"""Discover projects, plan, run, compare with the base, and give the verdict. No pack is named here."""
