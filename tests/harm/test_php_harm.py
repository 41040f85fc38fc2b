"""PHP programs do the same when they are recorded."""

import pytest

from support import need
from support.harm import AWAIT_DAEMON, unharmed

pytestmark = [pytest.mark.runtimes, pytest.mark.once]
JIT = ("-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=16M")
HOT = "function hot() { for ($i = $x = 0; $i < 3000000; $i++) $x += $i % 7; return $x; }"


@pytest.fixture(params=[(), JIT], ids=["interpreter", "jit"])
def php(request):
    need("php")
    return ("php", *request.param)


def test_its_settings_and_descriptors(php):
    code = f"""<?php {HOT} echo hot(), php_ini_scanned_files();
        print_r([ini_get_all(null, false), scandir("/proc/self/fd"), getenv("PHP_INI_SCAN_DIR")]);
    """
    assert "opcache.jit_debug" in unharmed(*php, "self.php", files={"self.php": code})


def test_assertions_that_count_the_lines_they_cover(php):
    code = """<?php declare(ticks=1); $covered = [];
        register_tick_function(function () use (&$covered) {
            $covered[debug_backtrace()[0]["line"]] = true;
        });
        register_shutdown_function(function () use (&$covered) {
            file_put_contents("coverage", json_encode($covered));
        });
        for ($i = 0; $i < 50000; $i++)
            assert($i < 49999, "too large");
    """
    command = (*php, "-dzend.assertions=1", "-ddisplay_errors=1", "test.php")
    assert "too large" in unharmed(*command, files={"test.php": code}, status=255)


def test_a_daemon_that_outlives_the_recording(php):
    code = f"""<?php {HOT}
        if (pcntl_fork() || posix_setsid() < 0 || pcntl_fork()) exit;
        fclose(STDIN); fclose(STDOUT); fclose(STDERR);
        $log = fopen("log", "w");
        file_put_contents("ready", "\\n");
        file_get_contents("go");
        fwrite($log, hot());
        touch("done");
    """
    command = ("sh", "-c", f'"$@" daemon.php; {AWAIT_DAEMON}; echo up', "sh", *php)
    assert unharmed(*command, files={"daemon.php": code}, daemon=True) == "up\n"
