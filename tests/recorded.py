"""Recorded traces, for tests of what memlens does with a model's numbers.

`make recordings` takes them from the real models in fp32, which is the same on every CPU. While a
test in `REPLAYED` runs, this process's requests for traces are answered from them. A text that
has no recording goes to the real model, so an outdated recording costs only time.

A recording holds numbers alone. Its text is known by a hash, and the model's likeliest tokens,
which could spell that text out, are replayed as empty strings.
"""

import hashlib
import lzma
from functools import cache
from pathlib import Path

import msgpack
from msgspec.structs import replace

from memlens.inference.client import LocalHost
from memlens.inference.messages import Answer, Score
from memlens.inference.trace import Trace, trace_key

FILE = Path(__file__).with_name("recordings.msgpack.xz")
# How the names of the tests begin.
REPLAYED = (
    "cli/test_calibrate",
    "coverage/test_counting",
    "evaluation/test_commands",
    "lsp/test_blocks.py::test_a_block",
    "lsp/test_workspace_audit.py::test_a_function_that_it_left_early",
    "lsp/test_workspace_audit.py::test_it_reads_on",
    "membership/test_early_exit",
    "membership/test_ordinary_code",
    "model/test_choice.py::test_on_a_large_gpu",
)
STEPS_PER_NAT = 200  # finer than the error of any fast numeric mode
_ask_the_host = LocalHost.ask


@cache
def recordings():
    return msgpack.unpackb(lzma.decompress(FILE.read_bytes())) if FILE.exists() else {}


def key_of(folder, text, encoding="own"):
    """The folder of a model from the Hub is named after its commit."""
    key = trace_key(Path(folder).name, "fp32", text, encoding)
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def to_recording(trace):
    """Small integers, which compress well: each start follows from the end before it."""
    gaps = [start - end for start, end in zip(trace.starts, [0, *trace.ends], strict=False)]
    lengths = [end - start for start, end in zip(trace.starts, trace.ends, strict=True)]
    columns = trace.log_probs, trace.means, trace.spreads, trace.top_log_probs
    return [gaps, lengths, *([round(nats * STEPS_PER_NAT) for nats in c] for c in columns)]


def from_recording(recording):
    gaps, lengths, *columns = recording
    starts, ends, end = [], [], 0
    for gap, length in zip(gaps, lengths, strict=True):
        starts.append(end + gap)
        ends.append(end := end + gap + length)
    log_probs, means, spreads, tops = ([steps / STEPS_PER_NAT for steps in c] for c in columns)
    return Trace(starts, ends, log_probs, means, spreads, [""] * len(starts), tops)


def _keys(request):
    """The key of each text to be scored, or None for a request that is never recorded."""
    job, model = request.job, request.model
    if not isinstance(job, Score) or model.stamps:  # a local folder has stamps, as it can change
        return None
    return {text: key_of(model.folder, text, job.encoding) for text in job.texts}


def _ask_in_fp32(host, request):
    model = request.model and replace(request.model, precision="fp32")
    return _ask_the_host(host, replace(request, model=model))


def _score_unrecorded(host, request, keys):
    """The real model's packed trace of each text that has no recording."""
    texts = [text for text, key in keys.items() if key not in recordings()]
    if not texts:
        return {}
    answer = _ask_in_fp32(host, replace(request, job=Score(texts, request.job.encoding)))
    return dict(zip(texts, answer.result, strict=True))


def replay(host, request):
    """Stands in for `LocalHost.ask`."""
    if (keys := _keys(request)) is None:
        return _ask_in_fp32(host, request)
    traces = _score_unrecorded(host, request, keys)
    for text in keys.keys() - traces.keys():
        traces[text] = from_recording(recordings()[keys[text]]).pack()
    return Answer([traces[text] for text in request.job.texts], "cpu", "fp32")


def record(host, request):
    """As `replay`, but first record what is missing."""
    keys = _keys(request) or {}
    for text, packed in _score_unrecorded(host, request, keys).items():
        recordings()[keys[text]] = to_recording(Trace.unpack(packed))
    return replay(host, request)


def save():
    FILE.write_bytes(lzma.compress(msgpack.packb(dict(sorted(recordings().items())))))
