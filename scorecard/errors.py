"""The one error that users see."""


class ScError(Exception):
    """Something that stops a command or a check: what failed, and the next step. It ends in exit 2."""

    def __init__(self, message: str, fix: str, *, rule: str = "engine.unavailable", file: str = ".") -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.rule = rule
        self.file = file
