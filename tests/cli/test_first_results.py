"""What an audit shows before it is done."""

import os
import signal
import subprocess
import sys
import time

from memlens.analysis.workspace import Workspace
from memlens.base.storage import data_dir
from memlens.cli import terminal
from memlens.config.settings import Settings
from tests.copies.samples import TIDES, add
from tests.samples import TINY, numbered
from tests.support import audit, hear_ctrl_c, memlens, write


def test_copies_come_before_the_models_and_an_interrupt_lists_what_there_is(
    tmp_path, tmp_path_factory, tiny_models, empty_cache
):
    write(source := tmp_path_factory.mktemp("tides"), {"tides.py": TIDES})
    add(data_dir() / "index", source)
    files = {"a.py": numbered(1) + "\n" * 30_000, "z.py": TIDES}
    write(tmp_path, files | {"m.py": "".join(map(numbered, range(9_000, 9_200)))})
    for age, name in enumerate(("a.py", "m.py", "z.py")):
        os.utime(name, (0, 2e9 - age))
    command = [sys.executable, "-m", "memlens", "audit", *TINY, "--format", "json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, preexec_fn=hear_ctrl_c, **pipes) as process:
        while len(list(empty_cache.glob("traces/*/[!.]*"))) < 3 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        report, log = process.communicate()
    assert (process.returncode, report) == (130, "")
    assert log.index("Found so far: z.py:1: ") < log.index("Loading") < log.index("[copied]")
    assert "1 function scored" in log and "only a part" in log
    assert "Found so far" not in memlens("audit", "a.py", *TINY).stderr


def test_what_changed_last_is_examined_first_and_reported_in_its_place(tmp_path, tiny_models):
    write(tmp_path, {f"{name}.py": numbered(n) for n, name in enumerate("abc")})
    for age, name in enumerate("bca"):
        os.utime(f"{name}.py", (0, 2e9 - age))
    slices = Workspace([tmp_path], Settings()).slices()
    assert [d.path.stem for part in slices for d in part.documents] == ["b", "c", "a"]
    assert [f["path"] for f in audit(*TINY)["functions"]] == ["a.py", "b.py", "c.py"]


def test_the_time_left_follows_the_recent_pace(monkeypatch, capsys):
    log = terminal._Log()
    for step, share in enumerate([0, 0.5, *(0.5 + n / 100 for n in range(1, 11))]):
        monkeypatch.setattr(terminal.time, "monotonic", lambda step=step: 30.0 * step)
        log.report("Scoring", share)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "Scoring: 0%" and lines[-1].startswith("Scoring: 60%, about 2")
