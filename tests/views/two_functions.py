"""Usage: two_functions.py TAX SHIPPING. The numbers set the work in each function."""

import sys


def compute_tax(count):
    total = 0
    for i in range(count):
        total += i * 3 % 7  # HOT


def compute_shipping(count):
    total = 0
    for i in range(count):
        total += i * 3 % 7


tax, shipping = map(int, sys.argv[1:])
for _ in range(100):
    compute_tax(tax * 10000)
    compute_shipping(shipping * 10000)
