"""What can be known of a machine's GPU without torch, which takes seconds to import."""

import os
import platform
import shutil


def has_nvidia_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or os.path.exists("/dev/nvidiactl")


def may_have_gpu() -> bool:
    apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    other_drivers = ("/dev/kfd", "/dev/dxg")
    return apple_silicon or has_nvidia_driver() or any(map(os.path.exists, other_drivers))
