"""Selecting the test files of Vitest, Jest and `node --test` by what they ran."""
