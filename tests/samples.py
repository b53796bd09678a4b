"""Code written for these tests, which no model has seen."""

from pathlib import Path

from memlens.syntax.snippets import Snippet, language_named

ROOT = Path(__file__).parents[1]
TINY = ("--model", "pythia-70m", "--reference", "pythia-160m")

FRESH_PYTHON = """\
def ferry_surcharge(crossing, vehicle):
    s="é😋"; x=1
    deck = crossing.decks[vehicle.height_class]
    if deck.lashing_points < vehicle.axles * 2:
        raise OverflowError(f"{s} no room to lash {vehicle.plate}")
    return round(deck.rate * vehicle.metres * x + crossing.tide_fee, 1)
"""

FRESH_JAVASCRIPT = """\
function kilnSchedule(glaze, shelves) {
  const soak = glaze.cone > 6 ? 35 : 12;
  const crowded = shelves.filter((shelf) => shelf.pots.length > glaze.spacing);
  if (crowded.length) warnPotter(crowded[0].label, soak);
  return { ramp: glaze.rampPerHour - 9 * crowded.length, soak };
}
"""


def snippet(text, language="python"):
    return Snippet(language_named(language), text)


def numbered(number):
    """One of any number of functions, none a near-duplicate of another."""
    words = [f"{word}_{number}" for word in ("tide", "berth", "cargo", "pilot", "hull", "keel")]
    tide, berth, cargo, pilot, hull, keel = words
    return (
        f"def harbour_fee_{number}({tide}, {berth}):\n"
        f"    {cargo} = {berth}.{hull} * {number + 3} - {tide}\n"
        f"    if {cargo} > {berth}.{keel} + {number * 7}:\n"
        f"        {pilot} = {tide} // {number + 2}\n"
        f"        return {pilot} + {cargo} + {berth}.{hull}\n"
        f"    return {cargo} or {berth}.{keel}\n"
    )


def lengthy(number):
    """A function that is long enough for an early exit."""
    head, *_ = numbered(4 * number).splitlines(keepends=True)
    parts = (numbered(4 * number + part).splitlines(keepends=True)[1:-1] for part in range(6))
    return head + "".join(line for part in parts for line in part)
