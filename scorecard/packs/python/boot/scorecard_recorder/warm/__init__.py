"""The warm process of `sc watch`: the test command, paused before it has loaded any of the project.

It holds the libraries that earlier runs imported, and forks for each run. The recorder is already running, so it sees
what they read. A run gets a library only when it imports it, and starts again cold when the library would now have
loaded in another way. This runs in the project's interpreter, which may be Python 3.8.
"""

WARM = "SCORECARD_WARM"  # The variable that makes a process the warm one. It names the process's own folder.
SOCKET = "socket"  # In that folder. It is there only while the process is free for a run.
JOURNALS_LINK = "journals"  # There too. It leads to the folder of the present run.
