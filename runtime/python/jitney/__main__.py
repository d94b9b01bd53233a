"""The `jitney` command: runs the native tool that the package carries."""

import os
import signal
import sys


def main() -> None:
    tool = os.path.join(os.path.dirname(__file__), "bin", "jitney")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv(tool, ["jitney", *sys.argv[1:]])


if __name__ == "__main__":
    main()
