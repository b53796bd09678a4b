"""The optional parts of an install: whether one is here, and the command that adds it."""

import json
import os
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from memlens.base.errors import MemlensError

# The modules that each extra of pyproject.toml adds. All are looked for, since many environments
# have torch for other reasons. llvmlite is left out: only some platforms get it.
MODULES = {
    "data": ["pyarrow"],
    "model": [
        *("torch", "transformers", "peft", "safetensors", "tokenizers", "pyarrow"),
        *("apted", "pydantic_monty", "quickjs", "sacrebleu"),
        *("matplotlib", "sklearn", "scipy", "spellchecker", "ruff"),
    ],
    "ray": ["ray"],
}


def has_extra(name: str) -> bool:
    """Whether the extra "data", "model" or "ray" is installed. None of it is imported."""
    return all(find_spec(module) for module in MODULES[name])


def require_extra(name: str, what: str) -> None:
    """Raise unless the extra is installed. `what` begins the message, as in "Reading Parquet"."""
    if not has_extra(name):
        command = install_command(name)
        raise MemlensError(f"{what} needs memlens[{name}]. Install it with: {command}")


def install_command(name: str) -> str:
    """The shell command that adds an extra to this install, with the tool that made it."""
    from importlib.metadata import distribution  # slow to import, and seldom needed

    installed = distribution("memlens")
    if Path(sys.prefix, "uv-receipt.toml").exists():
        words = ["uv", "tool", "install", "--force"]
    elif Path(sys.prefix, "pipx_metadata.json").exists():
        words = ["pipx", "install", "--force"]
    elif (installed.read_text("INSTALLER") or "").strip() == "uv":
        words = ["uv", "pip", "install", "--python", sys.executable]
    else:
        words = [sys.executable, "-m", "pip", "install"]
    if origin := installed.read_text("direct_url.json"):
        words += _requirement(name, origin)
    else:  # it came from an index, such as a company's
        words.append(f"memlens[{name}]=={installed.version}")
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _requirement(name: str, direct_url: str) -> list[str]:
    """The installer's arguments for an extra, from the place that direct_url.json records.

    memlens is on no public registry, so its bare name would find nothing, or a stranger's package.
    """
    from urllib.request import url2pathname  # slow to import, and seldom needed

    origin = json.loads(direct_url)
    parts = urlsplit(origin["url"])
    if origin.get("dir_info", {}).get("editable"):
        return ["--editable", f"{url2pathname(parts.path)}[{name}]"]
    # Over HTTP a token may stand in the user's place too. SSH needs its user.
    user = f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    host = parts.netloc.rpartition("@")[2]
    url = f"{parts.scheme}://{user}{host}{parts.path}"
    if checkout := origin.get("vcs_info"):
        # Older pips refuse git+file:/// after a name, for its lack of a host.
        place = f"{parts.scheme}://{user}{host or 'localhost'}{parts.path}"
        url = f"{checkout['vcs']}+{place}@{checkout['commit_id']}"
    if "subdirectory" in origin:
        url += f"#subdirectory={origin['subdirectory']}"
    return [f"memlens[{name}] @ {url}"]
