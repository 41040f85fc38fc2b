"""JIT code is annotated from the bytes in the recording."""

from pathlib import Path

from support import hotline, need
from support.datatypes import annotate

SCRIPT = """function churn(n) {
    let x = 1;
    for (let i = 0; i < n; i++) x = (Math.imul(x, 31) + i) | 0; // hot
    return x;
}
for (let round = 0; round < 300; round++) churn(1e6);
"""


def test_node():
    need("node")
    Path("churn.js").write_text(SCRIPT)
    # A compiler thread could be so late that the unoptimised code is the hottest.
    hotline(
        "record",
        "-F",
        "4000",
        "node",
        "--no-turbo-inlining",
        "--single-threaded",
        "churn.js",
    )
    function = annotate("perf.data", "churn")["functions"][0]
    assert any(i["text"].startswith(("imul", "lea", "shl")) for i in function["instructions"])
    assert sum(i["samples"] for i in function["instructions"]) == function["samples"]
    hottest = max(function["lines"], key=lambda line: line["samples"])
    assert hottest["text"].endswith("// hot")
