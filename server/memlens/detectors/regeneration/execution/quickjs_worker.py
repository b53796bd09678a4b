"""A process for QuickJS, which is native code and may crash. It has no bindings to the system."""

import json
import sys

import quickjs


def main() -> None:
    job = json.load(sys.stdin)
    context = quickjs.Context()
    context.set_memory_limit(job["memory"])
    overruns = output = 0
    for index, source in enumerate([job["program"], *job["calls"]]):
        context.set_time_limit(job["seconds"] if index else job["setup_seconds"])
        try:
            value = context.eval(source)
            answer = str(value) if index else "{}"
        except quickjs.JSException as error:
            name, _, message = str(error).split("\n")[0].partition(": ")
            name = "OutOfTime" if message == "interrupted" else name
            overruns += name == "OutOfTime"
            answer = json.dumps({"error": name, "message": message[:100]})
        output += len(answer)
        if output > job["output"]:
            return
        sys.stdout.buffer.write(answer.encode(errors="replace") + b"\n")
        sys.stdout.flush()
        if overruns >= job["overruns"] or (index == 0 and answer != "{}"):
            return


if __name__ == "__main__":
    main()
