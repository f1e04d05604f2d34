"""The folder that `sc watch` and `sc test` judge."""

from pathlib import Path

from scorecard.job.config import FILE_NAME


def gate_folder(root: Path) -> Path:
    """The one that the commit will judge, wherever the user stands: results are kept in it.

    That is the repository's root, unless only a folder between there and here has settings.
    """
    here = Path.cwd()
    inside = (folder for folder in (*reversed(here.parents), here) if folder.is_relative_to(root))
    return next((folder for folder in inside if (folder / FILE_NAME).is_file()), root)
