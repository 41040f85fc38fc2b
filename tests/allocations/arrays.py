"""Allocates NumPy arrays of known sizes, each kind on a line of its own."""

import ctypes

import numpy as np

MB = 1 << 20


def temporaries():
    for _ in range(100):
        np.ones(4 * MB // 8)  # temporary


def leak():
    for _ in range(100):
        array = np.ones(MB // 8)  # leaks
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(array))


temporaries()
leak()
