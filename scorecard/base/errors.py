"""The one error that users see."""


class ScError(Exception):
    """Something that stops a command or a check: what failed, and the next step. It ends in exit 2."""

    def __init__(self, message: str, fix: str, *, rule: str = "engine.unavailable", file: str = ".") -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.rule = rule
        self.file = file


EXPLAINED = (ScError, OSError, RecursionError, MemoryError)
"""What the input or the machine can cause anywhere. Any other exception is a fault of ours."""


def explained(error: BaseException) -> ScError:
    """One of `EXPLAINED`, as the user is to see it."""
    if isinstance(error, ScError):
        return error
    if isinstance(error, OSError):
        return ScError(str(error), "Check the path, its permissions and the free space on its disk.")
    cause = "memory ran out" if isinstance(error, MemoryError) else "a file is nested too deeply to be read"
    return ScError(cause, "If a generated file is the cause, add it to scope.exclude. docs/limits.md has the limits.")
