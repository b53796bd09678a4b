"""What a client asks of a model host, and the replies. On the wire they are msgpack."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from msgspec import Struct

from memlens.inference.trace import Encoding

T = TypeVar("T")


class Urgency(IntEnum):
    """The lowest number goes first, whichever client it comes from."""

    EDIT = 0  # the function under the cursor
    WAITING = 1  # other things that somebody is looking at
    BACKGROUND = 2


@dataclass(frozen=True)
class Prompt:
    context: str  # cut to its last `context_tokens` tokens, at the start of a line
    context_tokens: int
    opening: str
    limit: int  # tokens to write
    stop: str  # a pattern; writing ends at the token that completes a match
    is_chat: bool = False  # whether the opening is a user's message to an instruction model
    temperature: float = 0.0  # 0 is greedy
    seed: int = 0
    # A guess at the answer, which can only make it come sooner. So it is no part of a cache key.
    draft: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True)
class Written:
    prompt: str  # as the model saw it
    text: str
    is_cut: bool = False  # whether it ran into the limit
    lacked_room: bool = False  # whether that was the end of the model's context


class Blanks(Struct, frozen=True):
    """Text in pieces, with a variable between each two. They are numbered by their first use."""

    pieces: tuple[str, ...]
    variables: tuple[int, ...]
    keywords: tuple[str, ...]
    taken: tuple[str, ...]  # other names that no variable may get

    def filled(self, names: Sequence[str]) -> str:
        pairs = zip(self.variables, self.pieces[1:], strict=True)
        return self.pieces[0] + "".join(names[variable] + piece for variable, piece in pairs)


class Hardware(Struct):
    gpu_gb: float
    free_gb: float
    fast_modes: list[str]
    libraries: str


class ModelSpec(Struct):
    folder: str
    adapter: str | None = None
    adapter_on: bool = True
    stamps: tuple[str, ...] = ()  # so that new weights are loaded anew
    precision: str = "auto"


class Job(Struct, tag=True):
    """Work for the host."""

    result_type: ClassVar[Any]


class Inspect(Job):
    result_type = Hardware


class Score(Job):
    result_type = list[bytes]  # each text's packed trace
    texts: list[str]
    encoding: Encoding = "own"
    are_openings: bool = False  # of texts that may come next, and need not be read from the start


class Name(Job):
    """Choose names for variables, and score each text with them."""

    # The names and the packed trace. None where the text is too long, or the model cannot do it.
    result_type = list[tuple[list[str], bytes] | None]
    texts: list[Blanks]


class Render(Job):
    """Put chats in the model's template."""

    result_type = list[str | None]  # None where it has no template, or that refuses the chat
    chats: list[list[dict[str, Any]]]
    tools: list[list[dict[str, Any]]]  # those that each chat may call


class Write(Job):
    result_type = list[Written]
    prompts: list[Prompt]


class Pool(Job):
    result_type = tuple[int, bytes]  # the number of layers, and their pooled activations
    text: str
    weights: list[float]


class Reword(Job):
    result_type = list[str]
    text: str
    count: int
    limit: int
    temperature: float
    seed: int


class Embed(Job):
    result_type = list[float]  # the cosine distance of each of the others from the text
    text: str
    others: list[str]


AnyJob = Inspect | Score | Name | Render | Write | Pool | Reword | Embed


class Request(Struct):
    """A client sends one of these, or None to interrupt its last."""

    job: AnyJob
    device: str
    model: ModelSpec | None = None
    threads: int = 0
    urgency: Urgency = Urgency.BACKGROUND
    may_load: bool = True  # or else it fails, unless the model is loaded already


class Answer(Struct, Generic[T], tag=True):
    result: T
    device: str
    mode: str = "fp32"
    notice: str = ""  # why a GPU goes unused
    is_crowded: bool = False  # models have had to take turns in memory


class Failure(Struct, tag=True):
    message: str | None  # None if the request was interrupted
    lacked_room: bool = False


class Backend(Protocol):
    """Where models run: the local host, or a Ray cluster."""

    place: str  # numeric modes differ by place
    is_parallel: bool  # whether requests go to several hosts at once

    def ask_each(self, requests: Iterable[Request]) -> Iterator[Answer[Any]]: ...
    def release(self) -> None: ...
    def close(self) -> None: ...


def ask(backend: Backend, request: Request) -> Answer[Any]:
    return next(backend.ask_each([request]))
