"""What the tests of `annotate` and of data types share."""

import json
from collections import Counter, defaultdict

from support import ROOT, build_program, hotline, rows
from support.binaries import functions, recording_of

SOURCES = ROOT / "tests" / "datatypes"


def build(folder, source, *flags, compiler="gcc"):
    return build_program(folder / "program", "-g", SOURCES / source, *flags, compiler=compiler)


def record(program, *arguments, flags=("-e", "cpu-clock:u", "-F", "5000"), data="perf.data"):
    """Without stacks, all the samples of a short run fit in the ring, so none can be lost."""
    hotline("record", "-o", data, "--call-graph=none", *flags, program, *arguments)
    return data


def annotate(data, *arguments):
    return json.loads(hotline("annotate", "-i", data, "--json", *arguments).stdout)


def fields_by_function(data, *arguments):
    """Samples by function, then by (type, field, offset). `k_x_get` counts as `k_x`."""
    found = defaultdict(Counter)
    for row in rows(data, "-s", "sym,typeoff", *arguments):
        key = (row["type"], row.get("field"), row.get("offset"))
        found[row["sym"].removesuffix("_get")][key] += row["samples"]
    return found


def typed_listings(program, *names):
    """Without running the program: the instructions of its functions, with their types."""
    symbols = functions(program)
    addresses = [symbols[name].address for name in names or symbols]
    data = recording_of(program, addresses).write(program.parent / "made-up.data")
    listed = annotate(data, "--code-with-type", "--percent-limit=0")["functions"]
    return {function["sym"]: function["instructions"] for function in listed}


def fields_in(instructions):
    return {(i["type"], i["field"]) for i in instructions if "field" in i}
