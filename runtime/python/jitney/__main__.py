"""The `jitney` command: runs the native tool that the package carries."""

import os
import signal
import sys

from jitney import get_prefix


def main() -> None:
    tool = os.path.join(get_prefix(), "bin", "jitney")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv(tool, ["jitney", *sys.argv[1:]])


if __name__ == "__main__":
    main()
