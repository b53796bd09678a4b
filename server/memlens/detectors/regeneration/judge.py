"""An optional second opinion from an instruction model. It can support `likely`, and no more."""

import re
from collections.abc import Callable

Chat = Callable[[str], str]

ANSWER_TOKENS = 8


def is_equivalent(chat: Chat, first: str, second: str) -> bool | None:
    """None where the answer is neither yes nor no."""
    answer = chat(
        f"Function A:\n{first}\n\nFunction B:\n{second}\n\n"
        "Do A and B return the same result for every input? Answer yes or no."
    )
    verdict = re.match(r"\W*(yes|no)\b", answer, re.IGNORECASE)
    return verdict[1].lower() == "yes" if verdict else None
