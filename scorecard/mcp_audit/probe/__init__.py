"""Asking a server what it offers. We speak JSON-RPC ourselves, because an SDK hides or rejects what is malformed."""
