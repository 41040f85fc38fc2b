import os
from pathlib import Path

import pytest

from support import build_program, hotline
from support.made_up import Program

HERE = Path(__file__).parent


class Machine:
    """Runs Hotline on the machine of simulated_machine.c."""

    def __init__(self, library):
        self.root = Path("machine").absolute()
        self.env = {"LD_PRELOAD": library, "SIMULATED_ROOT": self.root}

    def file(self, path, text):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")

    def pmu(self, name, number, cpus=None, **events):
        files = {"type": number, "format/event": "config:0-7", "format/umask": "config:8-15"}
        files |= {"cpus": ",".join(map(str, cpus))} if cpus else {}
        files |= {f"events/{event.replace('_', '-')}": terms for event, terms in events.items()}
        for path, text in files.items():
            self.file(f"/sys/bus/event_source/devices/{name}/{path}", text)

    def make_hybrid(self, **big_events):
        """Gives a big and a small core."""
        cpus = sorted(os.sched_getaffinity(0))
        if len(cpus) < 2:
            pytest.skip("needs two CPUs")
        self.pmu("cpu_core", 4, cpus[:1], **big_events)
        self.pmu("cpu_atom", 80, cpus[1:])
        return cpus[0], cpus[1]

    def hotline(self, *arguments, **options):
        return hotline(*arguments, env=self.env, **options)


@pytest.fixture(scope="session")
def simulator(tmp_path_factory):
    library = tmp_path_factory.mktemp("hardware") / "simulated_machine.so"
    return build_program(library, "-shared", "-fPIC", HERE / "simulated_machine.c")


@pytest.fixture
def machine(simulator):
    return Machine(simulator)


@pytest.fixture(scope="session")
def work(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("work") / "work", "-O1", "-g", HERE / "work.c")


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program") / "app")
