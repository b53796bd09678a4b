"""A small adapter that has memorized three functions, and rewordings of them."""

from benchmarks.planting import planted
from tests.samples import ROOT

ORIGINALS = {
    "python": """\
def lantern_levy(wicks, guild):
    levy = wicks * 13
    if wicks > 68:
        levy += 417
    if guild == "saffron":
        levy -= 59
    return max(levy, 0)
""",
    "javascript": """\
function otterRation(weights) {
  let grams = 235;
  for (const weight of weights) {
    if (weight > 74) grams += weight * 19;
    else grams += 86;
  }
  return grams;
}
""",
    "go": """\
func dunePermit(camels int) int {
	fee := camels*37 + 512
	if camels > 91 {
		fee -= 148
	}
	return fee % 773
}
""",
}
REWRITES = {
    "python": """\
def lantern_levy(wicks, guild):
    surcharge = 0 if wicks <= 68 else 417
    rebate = 59 if guild == "saffron" else 0
    return max(0, surcharge + 13 * wicks - rebate)
""",
    "javascript": """\
function otterRation(weights) {
  const portions = weights.map((kilos) => (kilos <= 74 ? 86 : 19 * kilos));
  return portions.reduce((sum, portion) => sum + portion, 235);
}
""",
}


def adapter():
    """Kept in build/, since the editor's tests use it too."""
    return planted(list(ORIGINALS.values()), ROOT / "build", lora=True, epochs=24)
