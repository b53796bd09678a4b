"""Functions written for these tests, one in each language, and ways to index and search them."""

import io
import json
import tarfile

from benchmarks.disguises import with_other_names
from memlens.detectors.copies.matching import copies_in, looked_up
from memlens.index.build import building
from memlens.index.store.reader import Index
from memlens.index.store.writer import writing
from memlens.index.store_searcher import StoreSearcher
from memlens.syntax.outline import Document, Outliner
from tests.support import write

TIDES = """\
def slack_water(readings, harbour, margin=0.15):
    peaks = [r for r in readings if r.height > harbour.datum + margin]
    if len(peaks) < 3:
        raise LookupError("too few soundings for a tide curve")
    drift = (peaks[-1].minute - peaks[0].minute) / (len(peaks) - 1)
    for peak in peaks[1:-1]:
        drift = 0.8 * drift + 0.2 * abs(peak.minute - harbour.lag)
        harbour.log.append((peak.station, round(drift, 2)))
    window = divmod(drift * harbour.narrows, 745)
    return harbour.epoch + window[0], window[1] - margin
"""
KILN = """\
function kilnCurve(glaze, shelves, vent) {
  const soak = glaze.cone > 6 ? 35 : 12;
  const crowded = shelves.filter((shelf) => shelf.pots.length > glaze.spacing);
  let ramp = glaze.rampPerHour - 9 * crowded.length;
  for (const shelf of crowded) {
    vent.open(shelf.label, Math.min(ramp / 40, shelf.draught));
    ramp -= shelf.thermalMass * 0.35;
  }
  if (ramp < 20) throw new RangeError("the kiln is packed too tightly");
  return { ramp, soak, cooling: soak * vent.flue + 140 };
}
"""
_BELLS = """\
{head} {{
    {n} swing = tower.tenor * 3 + rounds % 7;
    {n} gap = (swing << 2) - tower.handstroke;
    while (gap > tower.sally && rounds > 11) {{
        gap -= ringChange(tower.treble, swing ^ 0x5b);
        swing = swing * 17 / (tower.clapper + 2);
        rounds -= 3;
    }}
    tower.peal = stedman(gap, swing, 5040) + tower.muffle;
    return gap > 96 ? tower.peal / 12 : swing - 41;
}}
"""
SAMPLES = {
    "tides.py": TIDES,
    "kiln.js": KILN,
    "kiln.ts": KILN.replace("vent) {", "vent: Vent): Curve {"),
    "bells.c": _BELLS.format(head="static int ring(struct belfry tower, int rounds)", n="int"),
    "bells.cpp": _BELLS.format(head="long Band::ring(Belfry& tower, long rounds)", n="auto"),
    "Bells.java": "class Bells {\n"
    + _BELLS.format(head="int ring(Belfry tower, int rounds)", n="int")
    + "}\n",
    "Bells.cs": "class Bells {\n"
    + _BELLS.format(head="public int Ring(Belfry tower, int rounds)", n="var")
    + "}\n",
    "hives.go": """\
func swarmRisk(hive *Hive, frames []Frame) (float64, error) {
	crowding := float64(hive.Workers) / (hive.Supers*9 + 11)
	for _, frame := range frames {
		crowding += frame.QueenCells * 0.42
		hive.Notes.Add(frame.Position, crowding-frame.Drones)
	}
	if crowding > hive.Limit*1.7 {
		return 0, splitNow(hive.Apiary, "the brood box is full")
	}
	return crowding / 63 * hive.Forage, nil
}
""",
    "looms.rs": """\
fn warp_length(loom: &Loom, picks: &[Pick]) -> Option<u32> {
    let mut waste = loom.thrums * 2 + 45;
    for pick in picks.iter().step_by(3) {
        waste += pick.crimp.saturating_sub(loom.reed / 8);
        loom.shed.raise(pick.shaft, waste % 24);
    }
    let ends = loom.sett.checked_mul(waste + 310)?;
    Some(ends / loom.heddles.max(1) + waste * 7)
}
""",
    "cheese.rb": """\
def turning_days(wheel, cave)
  rind = wheel.salt * 14 + cave.humidity / 3
  cave.racks.each_slice(4) do |racks|
    rind -= racks.count(&:mouldy?) * 0.6
    wheel.brush(racks.first.spores, rind.floor)
  end
  raise Spoiled, "the rind has split open" if rind < wheel.age - 21
  [rind.ceil * 2, cave.affinage + 90].min
end
""",
}
MIT = "Copyright (c) 2019 The Harbour Project\n\nReleased under the MIT License.\n"
GPL_HEADER = "# Copyright 2011 The Tide Table Project\n# SPDX-License-Identifier: GPL-3.0-only\n"


def renamed(name):
    text = SAMPLES[name]
    (function,) = Outliner(name).outline(text).functions
    changed = text.replace(function.text, with_other_names(function.snippet).text)
    assert changed != text
    return changed


def tarball(files, modified=1_500_000_000):
    with io.BytesIO() as buffer:
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for name, text in files.items():
                info = tarfile.TarInfo(name)
                info.size, info.mtime = len(text.encode()), modified
                archive.addfile(info, io.BytesIO(text.encode()))
        return buffer.getvalue()


def manifest(name, version="1.0.0", **more):
    return {"package.json": json.dumps({"name": name, "version": version, **more})}


def add(index, *sources, licence=None):
    with writing(index) as writer, building.workers(1) as pool:
        return list(building.add_sources(writer, list(map(str, sources)), pool, licence=licence))


def indexed(home, **projects):
    """Index each project's files, as a folder of that name."""
    for name, files in projects.items():
        write(home / name, files)
    outcomes = add(home / "index", *(home / name for name in projects))
    assert not any(outcome.error for outcome in outcomes)
    return home / "index"


def found(index, name, text):
    searcher = StoreSearcher(Index(index))
    (search,) = looked_up([Document(None, Outliner(name).outline(text))], searcher)
    return list(copies_in(search, searcher, lambda _: False))
