"""The types are right, by truths that owe nothing to DWARF."""

import os
from collections import Counter

import pytest

from support import HOTLINE, absent, hotline, need, rows, run
from support.cpython_truth import PYTHON, check
from support.datatypes import SOURCES, annotate, build, record


class Truth:
    """What store.c prints about its own memory."""

    def __init__(self, text):
        self.fields, self.objects = {}, {}
        for kind, _, rest in (line.partition(" ") for line in text.splitlines()):
            name, *parts = rest.split("|")
            if kind == "field":
                self.fields[name, parts[0]] = (int(parts[1]), int(parts[2]))
            elif kind == "object":
                address, size, count = map(int, parts)
                for start in range(address, address + size * count, size):
                    self.objects.setdefault(name, {})[start] = size
        starts = [start for objects in self.objects.values() for start in objects]
        self.span = range(min(starts), max(starts))

    def agrees(self, type_name, field, address):
        objects = self.objects.get(type_name, {})
        if not field:
            return address in objects
        offset, size = self.fields.get((type_name, field.split("|")[0]), (0, 0))
        starts = range(address - offset, address - offset - min(size, 64), -1)
        return any(offset + address - offset - at < objects.get(at, 0) for at in starts)


@pytest.mark.once
@pytest.mark.parametrize("command", ["gcc -O2", "clang -O2", "gcc -O3", "gcc -O0"])
def test_page_faults_land_on_the_named_fields(tmp_path, command):
    compiler, level = command.split()
    program = build(tmp_path, "store.c", level, "-fno-pie", "-no-pie", compiler=compiler)
    truth = Truth(
        hotline("record", "-e", "page-faults:u", "-c1", "-d", "--call-graph=none", program).stdout
    )
    listing = annotate("perf.data", "--code-with-type", "--percent-limit=0", "--dsos=program")
    claims = {int(i["address"], 16): i for f in listing["functions"] for i in f["instructions"]}

    total, right, wrong = 0, 0, Counter()
    for line in hotline("script", "-F", "addr,ip").stdout.splitlines():
        address, ip = (int(word, 16) for word in line.split())
        if address not in truth.span or ip not in claims:
            continue
        total += 1
        claim = claims[ip]
        if "field" in claim and truth.agrees(claim["type"], claim["field"], address):
            right += 1
        elif "field" in claim:
            wrong[claim["address"], claim["type"], claim["field"]] += 1
    typed = right + wrong.total()
    print(f"{command}: {total} faults, {typed / total:.1%} typed, {right / typed:.2%} right")
    assert total > 300
    assert typed / total > (0.25 if compiler == "clang" else 0.5)
    assert right / typed > 0.98, wrong.most_common(5)


@pytest.fixture(scope="module")
def cpython(tmp_path_factory):
    need(PYTHON)
    if not os.path.exists(f"{PYTHON}d"):
        absent("python3.11-dbg is not installed")
    data = tmp_path_factory.mktemp("cpython") / "perf.data"
    return record(PYTHON, SOURCES / "busy.py", data=data)


def check_briefly(data, stops, error=0):
    """All instructions weigh the same: in so short a run, one look at a hot one could decide."""
    return check(data, SOURCES / "busy.py", stops, steps=100, error=error, weigh=lambda _: 1)


@pytest.mark.once
def test_cpython_objects_are_what_they_are_said_to_be(cpython):
    result = check_briefly(cpython, stops=200)
    assert result.checked > 100
    assert result.right / result.checked > 0.95, result.mistakes.most_common(5)


@pytest.mark.once
def test_cpython_check_notices_wrong_answers(cpython):
    result = check_briefly(cpython, stops=50, error=8)
    assert result.right / result.checked < 0.3


def test_most_of_cpython_gets_a_type(cpython):
    found = rows(cpython, "-s", "type")
    typed = sum(row["samples"] for row in found if not row["type"].startswith("("))
    assert typed / sum(row["samples"] for row in found) > 0.35


@pytest.mark.threads
def test_result_does_not_depend_on_jobs(cpython):
    command = (HOTLINE, "annotate", "-i", cpython, "--data-type", "--json", "--jobs")
    assert run(*command, 1).stdout == run(*command, 5).stdout
