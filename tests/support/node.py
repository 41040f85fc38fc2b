"""The versions of Node.js and the workloads of tests/node."""

import pytest

from support import ROOT, absent

SOURCES = ROOT / "tests" / "node"
# "default" is the one on PATH.
VERSIONS = ("default", *(f"node{number}" for number in (18, 20, 22, 24, 25, 26)))
# For what hardly depends on the version.
FEW_VERSIONS = ("default", "node18", "node24")


def on_versions(*in_ci, among=VERSIONS):
    """Gives a test the fixture `node`. CI runs it on the versions `in_ci`, the sweep on others."""
    marks = {name: () if name == "default" else pytest.mark.runtimes for name in in_ci}
    names = [pytest.param(name, marks=marks.get(name, pytest.mark.sweep)) for name in among]
    return pytest.mark.parametrize("node", names, indirect=True)


def package(name):
    """The folder of one that package.json lists."""
    folder = ROOT / "node_modules" / name
    if not folder.is_dir():
        absent(f"{name} is not installed; run npm ci")
    return folder.resolve()
