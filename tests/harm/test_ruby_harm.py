"""Ruby programs do the same when they are recorded."""

import pytest

from support.harm import AWAIT_DAEMON, unharmed
from support.runtimes import installed

pytestmark = [pytest.mark.runtimes, pytest.mark.once]


@pytest.fixture(params=["--yjit", pytest.param("--disable=yjit", marks=pytest.mark.sweep)])
def ruby(request):
    return installed("ruby"), request.param


def test_what_it_sees_of_itself(ruby):
    code = """
        p $LOADED_FEATURES, ENV.keys.grep(/RUBY/), RubyVM::YJIT.enabled?, RUBY_DESCRIPTION
        p RubyVM::YJIT.singleton_class.ancestors.size, Dir.children("/proc/self/fd").sort
    """
    assert "ruby" in unharmed(*ruby, "-e", code)


def test_a_required_file_runs_once_and_the_script_may_come_from_a_pipe(ruby):
    files = {"first.rb": "puts :first"}
    assert unharmed(*ruby, "-r./first", files=files, stdin="puts :second") == "first\nsecond\n"


def test_the_depth_at_which_the_stack_overflows(ruby):
    code = "def down(n) = down($n = n + 1); begin; down(0); rescue SystemStackError; p $n; end"
    assert int(unharmed(*ruby, "-e", code)) > 1000


def test_minitest_with_coverage(ruby):
    files = {
        "sign.rb": "def sign(n)\n  return -1 if n < 0\n  1\nend\n",
        "test.rb": """
            require "coverage"
            Coverage.start(lines: true, branches: true)
            require "./sign"
            require "minitest/autorun"
            Minitest.after_run { File.write("coverage", Coverage.result.inspect) }
            class Signs < Minitest::Test
              def test_many = assert_equal(200000, (0...200000).sum { sign(_1) })
              def test_wrong = assert_equal(0, sign(0))
            end
        """,
    }
    assert "1 failures" in unharmed(*ruby, "test.rb", "--seed=1", files=files, status=1)


def test_a_daemon_that_outlives_the_recording(ruby):
    code = """
        Process.daemon(true)
        File.write("ready", "\\n")
        File.read("go")
        system(RbConfig.ruby, "--yjit", "-e", "p 6 * 7", out: "log")
        File.write("done", "")
    """
    command = ("sh", "-c", f'"$@" daemon.rb; {AWAIT_DAEMON}; echo up', "sh", *ruby)
    assert unharmed(*command, files={"daemon.rb": code}, daemon=True) == "up\n"
