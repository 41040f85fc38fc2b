"""A server whose worker is forked deep in its calls. The worker starts at a line of input."""

import os
import sys

from work import spin


def work():
    print(os.getpid(), flush=True)
    sys.stdin.readline()
    spin(0.4)
    print("done", flush=True)


def spawn_worker():
    child = os.fork()
    if not child:
        work()
        os._exit(0)
    os.waitpid(child, 0)


def arbiter():
    spawn_worker()


arbiter()
