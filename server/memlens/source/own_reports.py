"""Telling memlens's own pages from a project's code.

Anyone could copy a mark into a file, so none is trusted. Only a script that is exactly memlens's
own is passed over, and any other script in the same page is still examined.
"""

import hashlib

# The SHA-256 of each version of report/html/report.js, the newest first. People keep old reports.
_OWN_SCRIPTS = {
    "4c9b766d0f61ca8c9da569409a9797dcf30c995c81676e226123afef5a7280a8",
    "fb1dea5729e5aed7f92294e3a46736a572d0645f9dab87d1429fa032b275821a",
    "b5bae02d254c48d33dae3c2b9686695c71e3772220825e05d321da7ec9ba280c",
    "8148600eb9dda6731c8231bf98e3dc01a42120e38eab5eefb5f353e4fc9a27bb",
}


def is_own_script(script: str) -> bool:
    return hashlib.sha256(script.encode(errors="replace")).hexdigest() in _OWN_SCRIPTS
