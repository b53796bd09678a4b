"""Advice that was written for the command line, in words for someone in an editor."""

import re

_NAMES = "model|reference|device|precision|method|fpr|threads|index|similar"
# A command in backticks is one to run, and keeps its flags.
_FLAG = re.compile(rf"`[^`]*`|(?<!\S)--({_NAMES})(?: (cpu|cuda|mps|fp32))?(?![\w=-])")


def for_an_editor(message: str) -> str:
    """Name settings in the place of flags."""
    message = message.replace("--index or the `index` setting", "--index")
    return _FLAG.sub(_as_setting, message)


def for_our_client(message: str) -> str:
    """Also name the extension's commands in the place of the terminal's."""
    message = message.replace("`memlens index add --starter`", '"memlens: Add to the Index"')
    return for_an_editor(message.replace("`memlens models`", '"memlens: Choose Model"'))


def _as_setting(flag: re.Match[str]) -> str:
    if not flag[1]:
        return flag[0]
    before = flag.string[: flag.start()]
    article = "The" if not before or before.endswith(". ") else "the"
    value = f' = "{flag[2]}"' if flag[2] else ""
    return f"{article} setting memlens.{flag[1]}{value}"
