import pytest

from support.php import php_command


@pytest.fixture
def php(request):
    return php_command(request.param)
