"""The formatter of shell scripts."""

from scorecard.job.fixer import WHOLE, Formatter
from scorecard.job.learned import Flags

FORMATTERS = (
    Formatter(
        name="shfmt",
        program="shfmt",
        suffixes=(".sh", ".bash", ".bats"),
        write=("-w",),
        check=("-l",),
        checking=r"-[dl]|--(?:diff|list)",
        fixing="-w|--write",
        flags=Flags(valued=r"-i|-ln|--(?:indent|language-dialect)", dropped=r"-[dlwf]|--(?:diff|list|write|find)"),
        install="Run `apt install shfmt` or `brew install shfmt`.",
        settings={".editorconfig": WHOLE},
    ),
)
