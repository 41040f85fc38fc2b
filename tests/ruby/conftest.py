import pytest

from support.ruby import ruby_command


@pytest.fixture
def ruby(request):
    return ruby_command(request.param)
