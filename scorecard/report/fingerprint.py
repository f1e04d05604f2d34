"""A finding's identity across runs."""

import hashlib


def fingerprint(rule: str, path: str, symbol: str | None, message: str) -> str:
    """Stable through moved lines. `path` is as the report gives it, relative to the analyzed folder."""
    clean_path = "/".join(part for part in path.split("/") if part not in ("", "."))
    digest = hashlib.sha256(b"scorecard-finding-v1\0")
    for part in (rule, clean_path, symbol or "", " ".join(message.split())):
        data = part.encode("utf-8", "backslashreplace")
        digest.update(len(data).to_bytes(8, "big") + data)
    return digest.hexdigest()
