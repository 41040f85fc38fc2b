"""Earlier releases, built from the git history."""

import pytest

from support import ROOT, run

# The commit of each release. Every test in tests/released runs once for each.
RELEASES = ["32eebe3"]

NO_HISTORY = 77  # the status of tools/build_release.sh


class Release:
    """A release's tree. Tests take workloads from it, so that later edits cannot weaken them."""

    def __init__(self, commit):
        built = run(ROOT / "tools" / "build_release.sh", commit, status=None, timeout=900)
        if built.returncode == NO_HISTORY:
            # A shallow clone is no fault of the code, so this skips in CI too.
            pytest.skip(built.stderr.strip())
        assert built.returncode == 0, built.stdout + built.stderr
        self.root = ROOT / "build-released" / commit
        self.tests = self.root / "tests"
        self.build = self.root / "build"
        self.program = self.build / "hotline"

    def hotline(self, *arguments, **options):
        return run(self.program, *arguments, **options)
