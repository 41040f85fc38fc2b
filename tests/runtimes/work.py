"""Ends with its input. With an argument, a child does the work and leaves through os._exit."""

import os
import sys
import time


def hot_leaf():
    x = 1
    for i in range(20000):
        x = (x * 31 + i) % 1000003


def middle():
    end = time.process_time() + 0.4
    while time.process_time() < end:
        hot_leaf()


def outer():
    if len(sys.argv) == 1:
        middle()
    elif child := os.fork():
        print(child)
        os.waitpid(child, 0)
    else:
        middle()
        os._exit(0)


print(os.getpid(), flush=True)
outer()
sys.stdin.read()
