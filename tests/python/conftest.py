import pytest

from support.cpython import find_python


@pytest.fixture
def python(request):
    return find_python(request.param)


@pytest.fixture(autouse=True)
def no_bytecode_files(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
