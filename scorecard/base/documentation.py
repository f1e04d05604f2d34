"""Which files are only documentation or repository housekeeping, so that no build or test depends on them."""

import re

_NAMED = (
    "README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTING|CONTRIBUTORS|CHANGELOG|CHANGES|HISTORY|NEWS|SECURITY"
    "|CODE_OF_CONDUCT|CODEOWNERS|AGENTS|CLAUDE"
)
_TEXT = "md|markdown|rst|adoc"
_PICTURE = "png|jpe?g|gif|webp|pdf"
_DOCUMENTATION = re.compile(
    rf"(?:^|/)(?:{_NAMED})[\w-]*(?:\.(?:{_TEXT}|txt|[A-Z\d]+))?$"
    rf"|^[^/]*\.(?:{_TEXT}|{_PICTURE}|cff)$"
    rf"|(?:^|/)docs?/.*\.(?:{_TEXT}|{_PICTURE}|mdx|svg)$"
    r"|(?:^|/)(?:\.git\w+|\.gitlab-ci\.yml|\.pre-commit-config\.yaml|\.editorconfig|\.dockerignore|Dockerfile)$"
    r"|(?:^|/)\.(?:github|gitlab|circleci|vscode|idea|claude|cursor)/"
)
_TEXT_ANYWHERE = re.compile(rf"\.(?:{_TEXT})$")


def is_documentation(path: str, *, is_unread: bool = False) -> bool:
    """Judged by name and place.

    Markdown in another folder may be a template or a sample. It counts only with `is_unread`, by which the caller
    says that it checks for itself whether code reads the file.
    """
    return bool(_DOCUMENTATION.search(path) or (is_unread and _TEXT_ANYWHERE.search(path)))
