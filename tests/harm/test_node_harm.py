"""Node.js programs do the same when they are recorded."""

import pytest

from support.harm import AWAIT_DAEMON, shell, unharmed
from support.runtimes import installed

pytestmark = [pytest.mark.runtimes, pytest.mark.once]
SWEEP = [pytest.param(name, marks=pytest.mark.sweep) for name in ("node18", "node20")]


@pytest.fixture(params=["node24", *SWEEP])
def node(request):
    return installed(request.param)


def test_a_code_cache_from_a_plain_run_is_accepted(node):
    code = """
        const vm = require("vm"), fs = require("fs"), source = "(function () { return 42; })()";
        if (process.argv[2]) fs.writeFileSync("code", new vm.Script(source).createCachedData());
        else console.log(new vm.Script(source, {cachedData: fs.readFileSync("code")})
            .cachedDataRejected);
    """
    command = ("sh", "-c", 'env -i "$0" cache.js make; "$0" cache.js', node)
    assert unharmed(*command, files={"cache.js": code}, names_only=["code"]) == "false\n"


def test_generating_code_loads_nothing_and_writes_nothing(node):
    """Whatever hears of each new function makes such a program several times slower."""
    code = """
        for (let i = 0; i < 5000; i++) new Function("a", "return a + " + i)(1);
        const read = (name) => require("fs").readFileSync(`/proc/self/${name}`, "utf8");
        console.log([...new Set(read("maps").match(/ \\/.*/g))].sort(), Object.keys(require.cache));
        console.log(process.execArgv, process.env.NODE_OPTIONS);
    """
    assert "libc.so" in unharmed(node, "-e", code)


def test_the_test_runner_with_coverage(node):
    files = {
        "sign.js": "exports.sign = (n) => (n < 0 ? -1 : 1);",
        "sign.test.js": """
            const test = require("node:test"), assert = require("assert");
            const { sign } = require("./sign.js");
            test("many", () => { for (let i = 0; i < 1e5; i++) assert(sign(i) === 1); });
        """,
        "list.js": """
            const fs = require("fs");
            const urls = fs.readdirSync("cover").flatMap((name) =>
                JSON.parse(fs.readFileSync(`cover/${name}`)).result.map((script) => script.url));
            console.log([...new Set(urls)].filter((url) => url.startsWith("file:")).sort());
            fs.rmSync("cover", { recursive: true });
        """,
    }
    script = "NODE_V8_COVERAGE=cover node --test sign.test.js && node list.js"
    assert "/sign.js" in unharmed(*shell(script, node), files=files, varies=r"[\d.]+ms|ms:? [\d.]+")


def test_workers_and_children_with_environments_of_their_own(node):
    code = """
        const { Worker } = require("worker_threads"), { execFileSync } = require("child_process");
        const spin = "let x = 0; for (let i = 0; i < 3e7; i++) x ^= i; console.log(x);";
        console.log(execFileSync(process.execPath, ["-e", spin], { env: {} }).toString());
        new Worker(spin, { eval: true, env: {} }).on("exit", () => process.exitCode = 5);
    """
    assert unharmed(node, "-e", code, status=5).split() == ["0", "0"]


def test_permissions_that_only_a_script_turns_on():
    files = {"package.json": '{"scripts": {"start": "node --permission -p 6*7"}}'}
    settings = {"npm_config_update_notifier": "false", "npm_config_logs_max": "0"}
    settings["NODE_DISABLE_COMPILE_CACHE"] = "1"
    command = shell("npm start --silent", installed("node24"))
    assert unharmed(*command, files=files, env=settings) == "42\n"


def test_a_daemon_that_outlives_the_recording(node):
    code = """
        const fs = require("fs"), { spawn, execFileSync } = require("child_process");
        if (!process.argv[2]) {
            const options = { detached: true, stdio: "ignore" };
            spawn(process.execPath, [__filename, "on"], options).unref();
        } else {
            fs.writeFileSync("ready", "\\n");
            fs.readFileSync("go");
            fs.writeFileSync("log", execFileSync(process.execPath, ["-p", "6 * 7"]));
            fs.writeFileSync("done", "");
        }
    """
    command = shell(f"node daemon.js; {AWAIT_DAEMON}; echo up", node)
    assert unharmed(*command, files={"daemon.js": code}, daemon=True) == "up\n"
