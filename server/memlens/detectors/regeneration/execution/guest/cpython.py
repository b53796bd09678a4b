"""The main program inside bubblewrap: a job on stdin, and an answer a line on stdout."""

import json
import os
import resource
import signal
import sys
from typing import Any


class OutOfTime(BaseException):
    pass


def expire(*_arguments: object) -> None:
    raise OutOfTime


def forbid_processes(event: str, _arguments: object) -> None:
    """The kernel does not hold root to RLIMIT_NPROC."""
    if event in (
        "os.fork",
        "os.forkpty",
        "os.exec",
        "os.posix_spawn",
        "os.system",
        "subprocess.Popen",
    ):
        raise PermissionError("no processes in the sandbox")


def main() -> None:
    job = json.load(sys.stdin)
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    for limit, value in (
        (resource.RLIMIT_AS, job["memory"]),
        (resource.RLIMIT_FSIZE, job["output"]),
        (resource.RLIMIT_NPROC, 0),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(limit, (value, value))
    sys.addaudithook(forbid_processes)
    signal.signal(signal.SIGPROF, expire)
    names: dict[str, Any] = {"__name__": "__main__"}
    overruns = 0
    for index, source in enumerate([job["program"], *job["calls"]]):
        try:
            signal.setitimer(
                signal.ITIMER_PROF, job["seconds"] if index else job["setup_seconds"], 0.05
            )
            try:
                answer = eval(compile(source, "", "eval" if index else "exec"), names) or "{}"
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except OutOfTime:
            overruns += 1
            answer = json.dumps({"error": "OutOfTime", "message": ""})
        except BaseException as error:
            answer = json.dumps({"error": type(error).__name__, "message": str(error)[:100]})
        answers.write(answer + "\n")
        if overruns >= job["overruns"] or (index == 0 and answer != "{}"):
            return


main()
