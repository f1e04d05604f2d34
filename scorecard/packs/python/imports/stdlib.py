"""Which Python 3 releases have a module, whatever release runs Scorecard."""

import operator
import re
import sys

Versions = frozenset[int]
"""Minor versions of Python 3."""

ALL: Versions = frozenset(range(6, 30))

COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip

_ADDED = {
    9: "graphlib zoneinfo",
    11: "tomllib",
    14: "annotationlib compression _zstd",
    15: "profiling",
}
_REMOVED = {
    8: "macpath",
    9: "dummy_threading _dummy_thread",
    10: "formatter parser symbol",
    11: "binhex",
    12: "asynchat asyncore distutils imp smtpd",
    13: "aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib ossaudiodev pipes sndhdr spwd "
    "sunau telnetlib uu xdrlib",
    15: "sre_compile sre_constants sre_parse",
}
_PYTHON_2 = (
    "BaseHTTPServer CGIHTTPServer ConfigParser Cookie HTMLParser Queue SimpleHTTPServer SimpleXMLRPCServer "
    "SocketServer StringIO Tkinter UserDict UserList UserString __builtin__ _winreg anydbm cPickle cStringIO commands "
    "cookielib copy_reg dummy_thread exceptions htmlentitydefs httplib md5 mimetools rfc822 robotparser sets sha "
    "thread tkFileDialog tkMessageBox ttk urllib2 urlparse xmlrpclib"
)
# Present in an interpreter, but left out of its own list.
_UNLISTED = "__main__ __pypy__ _typeshed _testcapi _testinternalcapi _testbuffer sitecustomize usercustomize test"

ADDED = {name: minor for minor, names in _ADDED.items() for name in names.split()}
REMOVED = {name: minor for minor, names in {0: _PYTHON_2, **_REMOVED}.items() for name in names.split()}
ALWAYS = (sys.stdlib_module_names | set(_UNLISTED.split())) - ADDED.keys() - REMOVED.keys()


def having(name: str) -> Versions:
    """The releases whose standard library has this top-level module."""
    if name in ADDED or name in REMOVED:
        return ALL & frozenset(range(ADDED.get(name, 0), REMOVED.get(name, max(ALL) + 1)))
    return ALL if name in ALWAYS else frozenset()


def supported(specifier: str) -> Versions:
    """The releases that `requires-python`, or Poetry's form of it, allows."""
    allowed: set[int] = set()
    for choice in specifier.split("||"):
        versions = set(ALL)
        for sign, minor, patch in re.findall(r"([<>=!~^]*)\s*(?<![\d.])3\.(\d+)(\.[\d*]+)?", choice):
            versions &= {each for each in ALL if _allows(sign, int(minor), patch, each)}
        allowed |= versions
    return frozenset(allowed) or ALL


def _allows(sign: str, minor: int, patch: str, release: int) -> bool:
    if sign in ("^", ">", ">=") or (sign == "~=" and not patch):
        return release >= minor
    if sign in ("<", "<="):
        return release < minor or (release == minor and (sign == "<=" or patch not in ("", ".0")))
    if sign == "!=":
        return release != minor or patch != ".*"
    return release == minor
