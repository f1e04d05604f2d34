"""`os` as it was at start-up. A test that mocks it must not see our calls, nor mislead them."""

from __future__ import annotations

import os as _os
from io import open as open

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os as os
else:
    os = type(_os)("os")
    vars(os).update(vars(_os))
    os.path = type(_os)("path")
    vars(os.path).update(vars(_os.path))
    os.path.abspath = lambda path: os.path.normpath(path if os.path.isabs(path) else os.path.join(os.getcwd(), path))
