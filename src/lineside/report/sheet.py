"""A finding as one row of a sheet."""

from lineside.evidence import json_number
from lineside.finding import Finding

_ORDER = ("source", "item", "unit", "site", "time", "verdict", "label", "severity", "confidence")


def life_in_words(finding: Finding) -> str:
    """The remaining life with its interval, as in ``1,200 (900 – 1,500)``; empty if it has none."""
    values = finding.remaining, finding.remaining_low, finding.remaining_high
    if all(value is None for value in values):
        return ""
    known = (json_number(value) for value in values)
    return "{} ({} – {})".format(*("?" if value is None else f"{value:,.0f}" for value in known))


def sheet_row(finding: Finding) -> dict[str, object]:
    """The finding's plain values, then its measurements, then the manifest's other columns."""
    record = finding.to_dict()
    evidence, columns = record.pop("evidence"), record.pop("columns")
    record["warnings"] = " ".join(record["warnings"])
    record["candidates"] = "; ".join(f"{label} {p:.2f}" for label, p in finding.candidates)
    if finding.remaining is None:
        record = {key: value for key, value in record.items() if not key.startswith("remaining")}
    row = {key: record[key] for key in _ORDER} | record
    measured = {item["name"]: item["value"] for item in evidence if item["kind"] == "measurement"}
    for extra, prefix in (measured, "measured_"), (columns, "manifest_"):
        row |= {prefix + name if name in row else name: value for name, value in extra.items()}
    return row
