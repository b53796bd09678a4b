"""Other people's data sets, fetched once from pinned commits."""

import tempfile
from pathlib import Path

from memlens.base.storage import cache_dir
from memlens.source.git import fetch_files

_SYNPRUNE = "Yuen647/SYNPRUNE", "c84fa84e190c600aa50d30a708cd69a6c7fd49b6"
_MIMIR = "iamgroot42/mimir", "1b6fd649eeeecc887275a2336c7da808ee58757d"
_PILE_TEST = "local/deduped/existing_nonmembers/ngram_7/github/{shard}/test_raw.jsonl.gz"


def synprune_benchmark() -> Path:
    """Python functions labelled by Li et al., arXiv 2511.07033 (Apache-2.0)."""
    return fetched(*_SYNPRUNE, "dataset/python_sample.jsonl")


def pile_test_files() -> list[Path]:
    """GitHub files from the Pile's test split, by Duan et al., arXiv 2402.07841 (MIT).

    Both hold the same texts. Each marks the 7-grams found in one half of the training split.
    """
    return [fetched(*_MIMIR, _PILE_TEST.format(shard=shard)) for shard in (0, 1)]


def fetched(repository: str, commit: str, path: str) -> Path:
    target = cache_dir() / "packages" / commit / path
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as name:
            draft = Path(name, "checkout")
            fetch_files(f"https://github.com/{repository}.git", commit, [f"/{path}"], draft)
            (draft / path).rename(target)
    return target
