"""Time and memory at two sizes, on models so small that whatever else grows shows."""

import json
from itertools import cycle, islice

from benchmarks.rates import table
from benchmarks.speed import rig, tiny

_SIZES = 500, 5_000


def scaling() -> str:
    texts = [text[:400] for text in rig.scorable_texts(rig.first_files(600))]
    target, reference = tiny.pair()
    runs = []
    for size in _SIZES:
        with rig.scratch() as place:
            rows = ({"text": f"# {n}\n{text}"} for n, text in enumerate(islice(cycle(texts), size)))
            (place.workspace / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
            runs.append(place.audit(f"--model={target}", f"--reference={reference}", verb="leaks"))
    small, large = runs
    names = {
        "scored": "records",
        "seconds": "seconds",
        "command": "command, GB",
        "host": "host, GB",
    }
    cells = (
        [title, *(f"{n:.4g}" for n in (small[key], large[key], large[key] / small[key]))]
        for key, title in names.items()
    )
    return table(["", "small", "large", "ratio"], cells)
