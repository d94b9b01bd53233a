"""The `jitney` command: runs the native tool that the package carries."""

import os
import signal
import sys

from jitney import get_prefix


def main() -> None:
    tool = os.path.join(get_prefix(), "bin", "jitney")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    if sys.argv[1:2] == ["doctor"] and not {"-h", "--help"} & set(sys.argv):
        from jitney.engines import _doctor

        engines, problems = _doctor.examine()
        if engines or problems:
            sys.exit(_doctor.run(tool, sys.argv[1:], engines, problems))
    os.execv(tool, ["jitney", *sys.argv[1:]])


if __name__ == "__main__":
    main()
