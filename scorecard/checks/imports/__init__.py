"""The `sca` gate: every import is built in, local or declared. Each ecosystem's module exposes `check(job)`."""
