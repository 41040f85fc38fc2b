"""The same as phases.c."""

import os
import sys
import threading
import time

rounds = int(sys.argv[1])
mutex, go, held = threading.Lock(), threading.Semaphore(0), threading.Semaphore(0)
reader, writer = os.pipe()


def phase_compute():
    end = time.monotonic() + 0.02
    while time.monotonic() < end:
        sum(range(2000))


def phase_sleep():
    for _ in range(40):
        time.sleep(0.0003)
    time.sleep(0.015)


def phase_lock():
    go.release()
    held.acquire()
    with mutex:
        pass


def phase_pipe():
    os.read(reader, 1)


def hold_mutex():
    with mutex:
        held.release()
        time.sleep(0.04)


def fill_pipe():
    time.sleep(0.01)
    os.write(writer, b"x")


def measure():
    times = dict.fromkeys((phase_compute, phase_sleep, phase_lock, phase_pipe), 0)
    start = time.monotonic_ns()
    for phase in list(times) * rounds:
        phase()
        times[phase] += time.monotonic_ns() - start - sum(times.values())
    print(threading.get_native_id(), start, *times.values())


threading.Thread(target=measure).start()
for _ in range(rounds):
    go.acquire()
    hold_mutex()
    fill_pipe()
