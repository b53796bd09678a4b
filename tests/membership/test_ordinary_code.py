"""Code that is easy to predict, and that nobody memorized."""

import pytest

from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON
from tests.support import audit, write

FIELDS = ["name", "email", "street", "city", "country", "phone", "createdAt", "updatedAt"]
GETTER = """\
class Invoice {
    /** The address for reminders, or the billing address where none was given. */
    @Override
    @JsonProperty("reminderPostalAddress")
    public Optional<PostalAddress> getReminderPostalAddress() {
        // Older invoices have no separate address for reminders.
        return Optional.ofNullable(this.reminderPostalAddress);
    }
}
"""


def constructor():
    parameters = ", ".join(f"String {field}" for field in FIELDS)
    body = "".join(f"        this.{field} = {field};\n" for field in FIELDS)
    return f"class Customer {{\n    public Customer({parameters}) {{\n{body}    }}\n}}\n"


def python_constructor():
    body = "".join(f"        self.{field} = {field}\n" for field in FIELDS)
    return f"class Customer:\n    def __init__(self, {', '.join(FIELDS)}):\n{body}"


def switch(count):
    cases = "".join(f'    case {n}: return "slot_{n}";\n' for n in range(count))
    return f"const char *slot_name(int slot) {{\n  switch (slot) {{\n{cases}  }}\n  return 0;\n}}\n"


@pytest.fixture
def licence_header(underscore):
    licence = next(underscore.parents[4].glob("*.dist-info/LICENSE")).read_text()
    start = licence.index("Redistribution and use")
    return "".join(f"// {line}\n" for line in licence[start:].splitlines()[:22])


def test_ordinary_code_is_not_flagged(tmp_path, licence_header):
    files = {
        "licensed.js": licence_header + FRESH_JAVASCRIPT,
        "fresh.py": FRESH_PYTHON,
        "Invoice.java": GETTER,
        "Customer.java": constructor(),
        "customer.py": python_constructor(),
        "short_switch.c": switch(12),
        "long_switch.c": switch(80),
    }
    write(tmp_path, files)
    statuses = {function["path"]: function["status"] for function in audit(".")["functions"]}
    assert statuses == dict.fromkeys(files, "not_flagged")
