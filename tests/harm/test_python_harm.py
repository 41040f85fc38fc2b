"""Python programs do the same when they are recorded."""

import pytest

from support.harm import AWAIT_DAEMON, unharmed
from support.runtimes import installed

pytestmark = [pytest.mark.runtimes, pytest.mark.once]
SYSTEM = "/usr/bin/python3"
SWEEP = [pytest.param(name, marks=pytest.mark.sweep) for name in ("system", "python312")]

TESTS = """
import unittest
def sign(n):
    if n < 0:
        return -1
    return 1
class Signs(unittest.TestCase):
    def test_many(self):
        self.assertEqual(sum(map(sign, range(20000))), 20000)
    def test_wrong(self):
        self.assertEqual(sign(0), 0)
if __name__ == "__main__":
    unittest.main(exit=False)
"""


@pytest.fixture(params=["python314", *SWEEP])
def python(request):
    return SYSTEM if request.param == "system" else installed(request.param)


def test_a_program_that_closes_descriptors_keeps_its_file_to_itself(python):
    code = """
import os
os.closerange(3, 256)
out = open("user.txt", "w")
def save(): out.write("my data")
save(); out.close()
print(open("user.txt").read())
"""
    assert unharmed(python, "-c", code) == "my data\n"


@pytest.mark.parametrize(("version", "depth"), [("python312", 900), ("python314", 30000)])
def test_deep_recursion(version, depth):
    code = f"""
import sys
sys.setrecursionlimit(10**6)
def depth(n): return 0 if n == 0 else 1 + depth(n - 1)
print(depth({depth}))
"""
    assert unharmed(installed(version), "-c", code) == f"{depth}\n"


def test_what_it_sees_of_itself(python):
    code = """
import os, signal, sys
print(sys.flags, sys._xoptions, sorted(sys.modules), os.listdir("/proc/self/fd"))
print([name for name in os.environ if name.startswith("PYTHON")], os.nice(0))
print([line for line in open("/proc/self/status") if line.startswith(("SigB", "SigI", "Tracer"))])
print(open("/proc/self/limits").read(), signal.sigpending())
"""
    assert "TracerPid:\\t0" in unharmed(python, "-c", code)


def test_unittest_with_coverage(python):
    coverage = (
        "-m",
        "trace",
        "--count",
        "--missing",
        "-C",
        "cover",
        "--ignore-dir=/usr:/root:/home",
    )
    script = '"$@" && grep -c ">>>>>>" cover/signs.cover'
    command = ("sh", "-c", script, "sh", python, "-B", *coverage, "signs.py")
    assert int(unharmed(*command, files={"signs.py": TESTS})) > 0


def test_pytest():
    command = (SYSTEM, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "signs.py")
    assert "1 failed, 1 passed" in unharmed(*command, files={"signs.py": TESTS}, status=1)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes(python, method):
    code = f"""
import multiprocessing
def work(n): return sum(i * i for i in range(n))
if __name__ == "__main__":
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        print(sum(pool.map(work, range(100000, 100008))))
"""
    assert int(unharmed(python, "pool.py", files={"pool.py": code})) > 0


def test_death_by_a_signal(python):
    code = "import os; print(sum(range(10**6)), flush=True); os.kill(os.getpid(), 15)"
    assert unharmed(python, "-c", code, status=143) == "499999500000\n"


def test_a_daemon_that_outlives_the_recording(python):
    code = """
import os, subprocess, sys
if os.fork() or os.setsid() or os.fork(): os._exit(0)
os.closerange(0, 256)
log = open("log", "w")
with open("ready", "w") as ready: print(file=ready)
open("go").read()
subprocess.run([sys.executable, "-c", "print(6 * 7)"], stdout=log)
open("done", "w")
"""
    command = ("sh", "-c", f'"$0" daemon.py; {AWAIT_DAEMON}; echo up', python)
    assert unharmed(*command, files={"daemon.py": code}, daemon=True) == "up\n"
