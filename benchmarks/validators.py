"""What the formats' own validators, and GitHub's documented limits, say of a document."""

import gzip
import json

import jsonschema
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from spdx_tools.spdx.parser.jsonlikedict.json_like_dict_parser import JsonLikeDictParser
from spdx_tools.spdx.validation.document_validator import validate_full_spdx_document

from benchmarks.packages import sarif_schema


def spdx_faults(text: str) -> list[str]:
    document = JsonLikeDictParser().parse(json.loads(text))
    return [fault.validation_message for fault in validate_full_spdx_document(document, "SPDX-2.3")]


def cyclonedx_faults(text: str) -> list[str]:
    fault = JsonStrictValidator(SchemaVersion.V1_6).validate_str(text)
    return [str(fault)] if fault else []


def sarif_faults(text: str) -> list[str]:
    schema = json.loads(sarif_schema().read_text(encoding="utf-8-sig"))
    checker = jsonschema.validators.validator_for(schema)
    faults = checker(schema, format_checker=checker.FORMAT_CHECKER).iter_errors(json.loads(text))
    return [*(fault.message for fault in faults), *over_githubs_limits(text)]


def over_githubs_limits(text: str) -> list[str]:
    """Check the figures of "SARIF support for code scanning" past which GitHub drops something."""
    runs = json.loads(text)["runs"]
    rules = [rule for run in runs for rule in run["tool"]["driver"]["rules"]]
    results = [result for run in runs for result in run["results"]]
    descriptions = (
        r[key]["text"] for r in rules for key in ("shortDescription", "fullDescription")
    )
    sizes = {
        "gzipped bytes": ([len(gzip.compress(text.encode(), 6))], 10_000_000),
        "runs": ([len(runs)], 20),
        "results of a run": ([len(run["results"]) for run in runs], 5_000),
        "rules": ([len(rules)], 25_000),
        "locations of a result": ([len(result["locations"]) for result in results], 100),
        "tags of a rule": ([len(rule["properties"]["tags"]) for rule in rules], 10),
        "characters of a rule's name": ([len(rule["name"]) for rule in rules], 255),
        "characters of a rule's description": ([*map(len, descriptions)], 1_024),
    }
    return [
        f"{max(found):,} {what}, and the limit is {limit:,}"
        for what, (found, limit) in sizes.items()
        if max(found, default=0) > limit
    ]
