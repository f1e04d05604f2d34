"""No credential is in the source."""

from scorecard.base.rules import Rule
from scorecard.job import late
from scorecard.job.gate import Gate, always

RULES = (
    Rule(
        "secrets.*", "secrets", "error", "secrets:{file}:{line}",
        "A credential is in the source",
        "The text has the form of a token, key or password. Its value is never printed, and never sent anywhere. "
        "Each value is reported once, with its places.",
        "Revoke it, and read it from the environment or a secret store. If it is not a secret, add a comment "
        "`sc:allow` on its line, or its mark to secrets.allow. Either covers its copies.",
    ),
    Rule(
        "secrets.unreadable", "secrets", "error", "secrets:unreadable:{file}",
        "A path could not be scanned for secrets",
        "A file or folder that cannot be read may hold a secret.",
        "Make it readable, or add it to scope.exclude.",
    ),
    Rule(
        "secrets.partial", "secrets", "error", "secrets:partial:{file}",
        "A file was only partly scanned for secrets",
        "The part that was not scanned may hold a secret.",
        "Check the file yourself, then add it to scope.exclude.",
    ),
    Rule(
        "secrets.empty_scope", "secrets", "error", "secrets:empty-scope",
        "The secrets scan had no files",
        "A scan of no files proves nothing, so it does not pass.",
        "Check the path and scope.exclude.",
    ),
    Rule(
        "secrets.skipped_object", "secrets", "info", "secrets:skipped-object:{file}",
        "A file's content was not scanned for secrets",
        "Compiled code, encrypted or damaged archives, and formats such as 7z and PDF are not read.",
        "Check the file yourself, or keep it out of the repository. Add it to scope.exclude to drop this note.",
    ),
)  # fmt: skip

GATE = Gate(
    "secrets",
    RULES,
    check=late("scorecard.checks.secrets:check"),
    is_default=True,
    enforcement=always,
    needs_projects=False,
    noun="secret",
    area="security",
    finds_secrets=True,
)
