"""No report shows a secret, whether it is on the project's side of a copy or on the source's."""

import random
import string

from click.testing import CliRunner

from memlens.cli.audit import audit
from memlens.cli.explain import explain
from tests.copies.samples import MIT, TIDES
from tests.support import write

FORMS = (
    'harbour.open("Server=db;User ID=pilot;Password={};")',
    'harbour.headers = {{"Authorization": "Basic {}"}}',
    'password: Optional[str] = "{}"',
)


def with_secrets(seed):
    generator = random.Random(seed)
    secrets = ["".join(generator.choices(string.ascii_lowercase, k=14)) for _ in FORMS]
    lines = TIDES.split("\n")
    lines[4:4] = [f"    {form.format(s)}" for form, s in zip(FORMS, secrets, strict=True)]
    return "\n".join(lines), secrets


def test_no_report_shows_either_sides_secrets(tmp_path):
    (ours, our_secrets), (theirs, their_secrets) = with_secrets(1), with_secrets(2)
    write(tmp_path, {"app/a.py": ours, "tides/a.py": theirs, "tides/LICENSE": MIT})
    flags = "--model", "none", "--against", "tides", "--format"
    forms = "text", "json", "sarif", "html", "notices", "cyclonedx", "spdx"
    runs = [(audit, "app", form) for form in forms]
    for command, place, form in (
        *runs,
        (explain, "app/a.py:2", "text"),
        (explain, "app/a.py:2", "json"),
    ):
        report = CliRunner().invoke(command, [place, *flags, form]).output
        assert "tides" in report, form
        assert not [secret for secret in our_secrets + their_secrets if secret in report], form
