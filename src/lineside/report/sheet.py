"""A finding as one row of a sheet."""

from lineside.finding import Finding

_ORDER = ("source", "item", "unit", "site", "time", "verdict", "label", "severity", "confidence")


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
