"""What `diff` takes for noise in a runtime's recordings. The counts are like those of a JVM's."""

import json

import pytest

from support import hotline
from support.made_up import Program
from support.made_up_runtime import RuntimeProfile

USUAL = {"score@1>": 2000, "match@1>": 3400, "is@1>": 2, "parse@1": 2, "compile": 3400}


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return [Program(tmp_path_factory.mktemp("noise") / "libjvm.so", ["call_stub", "compile", "x"])]


def marked(runtime, before, after):
    functions = dict.fromkeys(("score", "match", "is", "parse"), ("Shop.java", 1))
    flags = []
    for side, runs in (("before", before), ("after", after)):
        for number, changes in enumerate(runs):
            profile = RuntimeProfile(runtime, functions)
            profile.comm(7, "C2 CompilerThre", tid=8)
            for frame, count in (USUAL | changes).items():
                if frame == "compile":
                    profile.run(frame, count, tid=8)
                else:
                    profile.run(f"call_stub {frame}", count)
            profile.write(f"{side}{number}")
            flags += [f"--{side}", f"{side}{number}"]
    rows = json.loads(hotline("diff", "--json", *flags).stdout)["rows"]
    return {row["sym"] for row in rows if row["significant"]}


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        pytest.param({"compile": 4600}, set(), id="the compiler had more to do"),
        pytest.param({"compile": 9000}, {"[JIT compiler]"}, id="the compiler ran away"),
        pytest.param({"score@1>": 2600, "compile": 4600}, {"score"}, id="it hides no change"),
        pytest.param({"is@1>": 82, "match@1>": 3320}, set(), id="compiled code moved some cost"),
        pytest.param({"parse@1": 82}, {"parse"}, id="an interpreter moves none"),
        pytest.param({"is@1>": 402}, {"is"}, id="too much to have moved"),
    ],
)
def test_one_run_a_side(runtime, after, expected):
    assert marked(runtime, [{}], [after]) == expected


def test_runs_that_agree_show_a_smaller_change_in_compiled_code(runtime):
    assert marked(runtime, [{}] * 4, [{"is@1>": 82}] * 4) == {"is"}
