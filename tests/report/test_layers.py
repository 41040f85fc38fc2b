import shutil
import sys
from pathlib import Path

from support import ROOT, run


def test_the_layer_check_finds_an_upward_include():
    for folder in ("docs", "src/base", "src/events"):
        Path(folder).mkdir(parents=True)
    shutil.copy(ROOT / "docs" / "architecture.md", "docs")
    Path("src/base/low.c").write_text('#include "view/report/report.h"\n')
    Path("src/events/ring.c").write_text('#include "base/util.h"\n#include "perfdata/events.h"\n')
    result = run(sys.executable, ROOT / "tools" / "check_layers.py", ".", status=1)
    assert result.stderr.splitlines() == [
        "src/base/low.c: base may not include view",
        "src/events/ring.c: events may not include perfdata",
    ]
