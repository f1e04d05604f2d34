"""A finding's identity across runs."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

_BY_SYMBOL = ("crap", "complexity", "tests")  # Their messages hold figures and values that change.


def fingerprint(rule: str, path: str, symbol: str | None, message: str) -> str:
    """Stable through moved lines. `path` is as the report gives it, relative to the analyzed folder."""
    if rule == "test.failed":  # An object's address differs in every run.
        message = re.sub(r"\b0x[0-9a-fA-F]{6,16}\b", "0x", message)
    digest = hashlib.sha256(b"scorecard-finding-v1\0")
    for part in (rule, _clean(path), symbol or "", " ".join(message.split())):
        data = part.encode("utf-8", "backslashreplace")
        digest.update(len(data).to_bytes(8, "big") + data)
    return digest.hexdigest()


@lru_cache(1)  # A file's findings come one after another.
def _clean(path: str) -> str:
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def lasting(row: Mapping[str, Any]) -> str:
    """As a report row's fingerprint, less the figures in its message. A secret's mark is its identity, and stays."""
    message = row["message"] if row["engine"] == "secrets" else re.sub(r"\b\d+\b", "0", row["message"])
    return fingerprint(row["rule"], row["file"], row["symbol"], "" if row["engine"] in _BY_SYMBOL else message)
