"""What Django keeps for the whole process, and does not put back after a test."""

from __future__ import annotations

import sys
from _weakref import ref
from functools import lru_cache
from types import FunctionType

from . import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SET_BY_THE_RUNNER = frozenset({"ALLOWED_HOSTS", "DEBUG", "EMAIL_BACKEND", "MAILERS"})
_SIGNAL_MODULES = ("django.db.models.signals", "django.contrib.auth.signals")


def read() -> dict[str, Any]:
    """By its name in a user's words. Whatever is as Django starts with it is left out, or None."""
    settings = _settings()
    if not settings:
        return {}
    found = {label: settings[name] for name, label in _own_settings() if name in settings}
    language, zone = _active("django.utils.translation.trans_real"), _active("django.utils.timezone")
    code = str(getattr(language, "_DjangoTranslation__language", ""))
    if code and not str(settings.get("LANGUAGE_CODE")).lower().startswith(code.lower()):
        found["Django's active language"] = code
    if zone is not None and str(zone) != settings.get("TIME_ZONE"):
        found["Django's active time zone"] = str(zone)
    for module in filter(None, map(sys.modules.get, _SIGNAL_MODULES)):
        for name, signal in list(vars(module).items()):
            if type(signal).__name__.endswith("Signal") and signal.receivers:
                found[f"the receivers of `{name}`"] = _own_receivers(signal) or None
    return found


def _settings() -> dict[str, Any]:
    """Those under every `override_settings`, which puts back what it changes."""
    holder = getattr(sys.modules.get("django.conf"), "settings", None)
    space = getattr(getattr(holder, "__dict__", {}).get("_wrapped"), "__dict__", {})
    while type(space.get("default_settings")).__name__ in ("Settings", "UserSettingsHolder"):
        space = vars(space["default_settings"])
    return space


@lru_cache(maxsize=None)
def _own_settings() -> list[tuple[str, str]]:
    """Django reads these itself. The project's code spells out `settings` to read any other."""
    names = vars(sys.modules["django.conf.global_settings"]).keys() - _SET_BY_THE_RUNNER
    return [(name, f"the setting {name}") for name in names if name.isupper()]


def _active(module: str) -> Any:
    return getattr(getattr(sys.modules.get(module), "_active", None), "value", None)


def _own_receivers(signal: Any) -> list[str]:
    """A function made inside another is left out, as it is disconnected whenever the collector frees it."""
    receivers = (entry[1]() if type(entry[1]) is ref else entry[1] for entry in signal.receivers)
    functions = (each for each in receivers if type(each) is FunctionType and "<locals>" not in each.__qualname__)
    return sorted(each.__qualname__ for each in functions if paths.source(each.__code__.co_filename))
