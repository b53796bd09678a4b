"""An audit on a two-node Ray cluster, in which a worker is killed. It prints what it saw as JSON.

Ray contacts outside addresses whatever its flags say, so this refuses to run on a real network.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

RAY = Path(sys.executable).with_name("ray")
HEAD = "127.0.0.2:6379"


def start_node(home, address, *options):
    """The node sees neither the models nor the cache of the machine that runs the audit."""
    own = {"MEMLENS_CACHE_DIR": str(home / address), "MEMLENS_RUNTIME_DIR": str(home / address)}
    (home / address).mkdir()
    shape = "--node-ip-address", address, "--num-cpus=1", "--object-store-memory=200000000"
    hidden = f'mount -t tmpfs none {os.environ["HF_HUB_CACHE"]} && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", hidden, "sh", RAY, "start", *shape, *options]
    subprocess.run(command, env=os.environ | own, check=True, stdout=sys.stderr)


def workers():
    found = psutil.process_iter(["cmdline"])
    return [p for p in found if " ".join(p.info["cmdline"] or ()).startswith("ray::Worker.ask")]


def main(home, *arguments):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    subprocess.run([RAY, "get-auth-token", "--generate"], check=True, stdout=subprocess.DEVNULL)
    quiet = "--include-dashboard=false", "--disable-usage-stats"
    start_node(home, "127.0.0.2", "--head", f"--temp-dir={home / 'ray'}", *quiet)
    start_node(home, "127.0.0.3", f"--address={HEAD}")
    command = [sys.executable, "-P", "-m", "memlens", "audit", "--ray", HEAD, *arguments]
    traces, killed_at = Path(os.environ["MEMLENS_CACHE_DIR"], "traces"), None
    with subprocess.Popen(command, stdout=sys.stderr) as audit:
        while audit.poll() is None:
            done = len(list(traces.glob("*/*")))
            if killed_at is None and done and len(busy := workers()) == 2:
                busy[0].kill()
                killed_at = done
            time.sleep(0.1)
    adding = [*command[:4], "index", "add", "--ray", HEAD, "--index", "index", "."]
    subprocess.run(adding, stdout=sys.stderr, check=True)
    (record := home / "record.py").write_text(Path("a.py").read_text()[:1_000])
    leaks = [*command[:4], "leaks", record, "--no-cache", *command[5:-1], "--output=leaks.json"]
    subprocess.run(leaks, stdout=sys.stderr, check=True)
    print(json.dumps({"status": audit.returncode, "killed_at": killed_at}))


if __name__ == "__main__":
    main(Path(os.environ["HOME"]), *sys.argv[1:])
