"""Recording leaves PHP as it is, copes with its own switches, and says where it cannot read it."""

import re
import shutil
from pathlib import Path

import pytest

from support import hotline, in_order, run, share
from support.interpreters import plain_stacks
from support.php import WORK, php_command
from support.runtimes import files_in_tmp

pytestmark = [pytest.mark.runtimes, pytest.mark.once]


def test_php_keeps_its_environment_and_settings():
    script = 'var_dump(getenv("PHP_INI_SCAN_DIR"), ini_get("opcache.jit_debug"));'
    command = [*php_command("debian tracing"), "-r", script]
    assert hotline("record", *command).stdout == run(*command).stdout


@pytest.mark.parametrize("bits", ["0x10", "0x20"], ids=["map", "dump"])
def test_the_users_map_or_dump_gives_no_doubled_frames(bits):
    php = [*php_command("debian tracing"), f"-dopcache.jit_debug={bits}"]
    files = files_in_tmp(hotline("record", *php, WORK, "briefly", "attach").stdout.split()[0])
    for file in files:
        file.unlink()
    assert files

    def is_exact(stack):
        return in_order(stack, "_start", "{main}", "briefly", "spin") and stack.count("mix") == 1

    assert share(plain_stacks(), is_exact, among=lambda stack: stack[-1] == "mix") >= 0.95


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"X-Powered-By: PHP/8", b"X-Powered-By: PHP/9", "PHP 9.*a newer Hotline"),
        # A thread-safe build has no such variable.
        (b"\0executor_globals\0", b"\0executor_globalz\0", "PHP 8.*thread-safe"),
    ],
    ids=["future", "thread-safe"],
)
def test_a_build_that_cannot_be_read_is_refused_with_a_cure(old, new, message):
    program, *options = php_command("debian plain")
    copy = Path(shutil.copy(program, ".")).absolute()
    copy.write_bytes(copy.read_bytes().replace(old, new))
    assert len(re.findall(message, hotline("record", copy, *options, WORK, "briefly").stderr)) == 1
    stacks = plain_stacks()
    assert share(stacks, lambda stack: in_order(stack, "_start", "[unread]")) >= 0.5
    assert not any("spin" in stack for stack in stacks)


def test_doctor_says_that_it_can_be_read():
    assert re.search(r"PHP 8\.\d+\.\d+.*can be read", hotline("doctor", status=None).stdout)
