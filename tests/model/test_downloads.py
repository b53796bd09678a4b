"""What a download leaves on the disk, and how its progress is shown."""

from types import SimpleNamespace

from filelock import FileLock
from huggingface_hub import constants
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from memlens.models import hub
from tests.support import write


def test_a_killed_downloads_part_is_removed_and_a_live_ones_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    names = ["dead.0123abcd.incomplete", "live.0123abcd.incomplete", "whole"]
    write(blobs := tmp_path / "models--a--b/blobs", dict.fromkeys(names, "x"))
    with FileLock(tmp_path / ".locks/models--a--b/live.lock"):
        hub._remove_orphans("a/b")
    assert sorted(path.name for path in blobs.iterdir()) == names[1:]


def test_xets_two_bars_give_one_steady_progress():
    shares, size = [], 10**9
    kind = hub._reporter("Downloading", size, lambda _, share: shares.append(share))
    with XetDownloadProgressReporter(
        reconstruction_desc="", total=size, log_level=0, tqdm_class=kind
    ) as bars:
        for received, written in ((3, 0), (6, 2), (8, 5), (12, 10)):
            report = SimpleNamespace(
                total_bytes=size,
                total_bytes_completed=written * size // 10,
                total_transfer_bytes_completed=received * size // 10,
                total_bytes_completion_rate=1,
                total_transfer_bytes_completion_rate=1,
            )
            bars.update_progress(report)
            bars.transfer_bar.refresh()
            bars.reconstruction_bar.refresh()
    assert shares == sorted(shares) and {0.3, 0.6, 0.8, 1} <= set(shares)
