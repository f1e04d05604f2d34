"""Which of the environment's variables can change what a project's commands find."""

import hashlib
import os

from scorecard.job import Job

INCIDENTAL = tuple(
    """GIT_ GITHUB_ RUNNER_ CI_ PRE_COMMIT SSH_ TERM TMUX XDG_ VSCODE_ ITERM_ KITTY_ WT_ WINDOW DBUS_ COLUMNS LINES
    HOSTNAME INVOCATION_ID JOURNAL_STREAM SYSTEMD_ GPG_TTY COLORTERM LS_COLORS ZELLIJ ALACRITTY_ WEZTERM_ GHOSTTY_
    KONSOLE_ GNOME_TERMINAL_ VTE_ WAYLAND_ SECURITYSESSIONID __CF XPC_ STARSHIP_ ATUIN_ DIRENV_""".split()
)
"""How the names start of those that differ between two terminals, a hook and two CI runs."""

# A hook's manager sets the last two for its own environment. A pack names the environment that it really uses.
_OF_THE_SHELL = ("_", "PWD", "OLDPWD", "SHLVL", "VIRTUAL_ENV", "PIP_DISABLE_PIP_VERSION_CHECK")


def variables_id(job: Job) -> str:
    """A digest of all the others. It is short, since they may hold secrets."""
    kept = [pair for pair in job.runner.env.items() if not (pair[0].startswith(INCIDENTAL) or pair[0] in _OF_THE_SHELL)]
    return hashlib.sha256(os.fsencode("\0".join(map("=".join, sorted(kept))))).hexdigest()[:10]
