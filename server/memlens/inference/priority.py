"""Telling the system that a thread's work can wait."""

import contextlib
import ctypes
import os
import sys
import threading

_NICENESS = 10
_MACOS_UTILITY = 0x11
_WINDOWS_LOWEST = -2


def lower_thread_priority() -> None:
    """For good: only a privileged process may raise it again.

    On Linux and macOS, the threads that this one starts for its products inherit it.
    """
    with contextlib.suppress(OSError, AttributeError):
        if sys.platform == "linux":
            thread = threading.get_native_id()
            niceness = max(os.getpriority(os.PRIO_PROCESS, thread), _NICENESS)
            os.setpriority(os.PRIO_PROCESS, thread, niceness)
        elif sys.platform == "darwin":
            ctypes.CDLL(None).pthread_set_qos_class_self_np(_MACOS_UTILITY, 0)
        elif sys.platform == "win32":
            this_thread = ctypes.c_void_p(-2)
            ctypes.windll.kernel32.SetThreadPriority(this_thread, _WINDOWS_LOWEST)
