"""Model folders: whether one is whole, and a fingerprint of what is in it."""

import hashlib
from pathlib import Path

from memlens.base.cache import recall, remember
from memlens.base.errors import MemlensError
from memlens.base.storage import read_json

# The only files that are downloaded, read or fingerprinted.
MODEL_FILES = (
    "config.json",
    "adapter_config.json",
    "model*.safetensors",
    "model.safetensors.index.json",
    "adapter_model.safetensors",
    "tokenizer*.json",
    "tokenizer.model",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
    "merges.txt",
    "chat_template.jinja",
)
_SHAPE = (
    "model_type",
    *("hidden_size", "n_embd", "d_model"),
    *("num_hidden_layers", "num_layers", "n_layer"),
)


def is_adapter(folder: Path) -> bool:
    return (folder / "adapter_config.json").exists()


def has_tokenizer(folder: Path) -> bool:
    return any((folder / n).exists() for n in ("tokenizer.json", "tokenizer.model", "vocab.json"))


def shape(folder: Path) -> dict[str, object]:
    """Read the architecture, width and depth, which no fine-tuning changes."""
    config = read_json(folder / "config.json")
    return {key: value for key, value in config.items() if key in _SHAPE}


def context_length(folder: Path) -> int | None:
    config = read_json(folder / "config.json")
    length = config.get("max_position_embeddings") or config.get("n_positions")
    return length if isinstance(length, int) else None


def what_is_missing(folder: Path) -> str | None:
    if is_adapter(folder):
        needed = ["adapter_model.safetensors"]
    elif (index := folder / "model.safetensors.index.json").exists():
        needed = ["config.json", *read_json(index).get("weight_map", {}).values()]
    else:
        needed = ["config.json", "model.safetensors"]
    for name in needed:
        if not (folder / name).exists():
            pickled = name.endswith(".safetensors") and any(folder.glob("*model*.bin"))
            return name + (" (a .bin file is a pickle, which can run code)" if pickled else "")
    return None if is_adapter(folder) or has_tokenizer(folder) else "tokenizer.json"


def weight_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in model_files(folder))


def stamp(folder: Path) -> str:
    """Changes whenever a file does, even by a copy that keeps its size and modification time."""
    try:
        statuses = [(file.name, file.stat()) for file in model_files(folder)]
    except OSError:
        return "unreadable"
    return repr([(n, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for n, s in statuses])


def fingerprint(folder: Path) -> str:
    """A hash of the contents, so a model that is moved or copied keeps its calibration."""
    key = f"{folder}\0{stamp(folder)}"
    if known := recall("fingerprints", key):
        return known
    digest = hashlib.sha256()
    for file in model_files(folder):
        try:
            with file.open("rb") as content:
                digest.update(file.name.encode() + hashlib.file_digest(content, "sha256").digest())
        except OSError as error:
            raise MemlensError(f"Cannot read {file}: {error.strerror}.") from error
    remember("fingerprints", key, digest.hexdigest())
    return digest.hexdigest()


def model_files(folder: Path) -> list[Path]:
    return sorted({file for pattern in MODEL_FILES for file in folder.glob(pattern)})
