"""Python exits cleanly while a daemon thread is inside jitney."""

import subprocess
import sys

import pytest

PROGRAM = """
import threading, time, jitney

class Busy:
    def __index__(self):
        spin()

    def __dlpack__(self, **options):
        spin()

def spin(*arguments):
    started.set()
    while True:
        time.sleep(0.001)

def work():
    while True:
        {call}
        started.set()

class SlowToGo:  # keeps the process alive after Python has begun to end its daemon threads
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

started = threading.Event()
threading.Thread(target=work, daemon=True).start()
assert started.wait(60)
time.slow_to_go = SlowToGo()
"""

CALLS = {
    "in the library": "jitney.fitted_ladder(range(1, 2000))",
    "in a hook": "jitney.share_input_buffer('a', Busy())",
    "reading an argument": "jitney.decode_ladder(Busy())",
    "in a callback": "jitney.prewarm(kernels=[{'op': 'stage'}], arch='sm_90', progress=spin)",
    "compiling": "started.set(); jitney.Kernel('__global__ void f() {}', 'f', arch='sm_90').wait()",
}


@pytest.mark.parametrize("where", CALLS)
def test_a_daemon_thread(where):
    command = [sys.executable, "-c", PROGRAM.format(call=CALLS[where])]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
