"""Models and their settings as tables, from their specs alone."""

from typing import Any

import pandas as pd

from rumorray.models.spec import ModelSpec, Range

_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}
_TYPES = {"string": "text", "boolean": "true or false", "array": "list", "object": "mapping"}


def model_row(name: str, spec: ModelSpec) -> dict[str, Any]:
    return {
        "model": name,
        "needs": ", ".join(sorted(field.replace("_", " ") for field in spec.needs)),
        "depends_on": ", ".join(axis for axis in ("history", "deadline") if axis not in spec.ignores),
        "seconds": round(spec.resources.seconds * spec.settings.pace, 2),
        "citation": spec.citation,
    }


def setting_rows(spec: ModelSpec) -> pd.DataFrame:
    """`by_dataset` holds the defaults that differ for a family of datasets."""
    schema, defaults = spec.settings.model_json_schema(), spec.settings.model_dump(mode="json")
    families = {
        family: spec.resolve(family, {}, "the model").model_dump(mode="json") for family in spec.family_settings
    }
    rows = []
    for name, default in defaults.items():
        search = spec.search.get(name)
        rows.append(
            {
                "setting": name,
                "takes": _accepted(schema["properties"].get(name, {})),
                "default": default,
                "by_dataset": {family: its[name] for family, its in families.items() if its[name] != default},
                "search": vars(search) if isinstance(search, Range) else search and list(search),
            }
        )
    return pd.DataFrame(rows, columns=["setting", "takes", "default", "by_dataset", "search"], dtype=object)


def _accepted(schema: dict[str, Any]) -> str:
    """From a setting's JSON schema, as in `number >= 0, < 1`."""
    if "anyOf" in schema:
        return " or ".join(map(_accepted, schema["anyOf"]))
    if choices := schema.get("enum"):
        return "|".join(map(str, choices))
    kind = _TYPES.get(schema.get("type", ""), schema.get("type", "any"))
    if "items" in schema:
        return f"list of {_accepted(schema['items'])}"
    bounds = ", ".join(f"{sign} {schema[key]:g}" for key, sign in _BOUNDS.items() if key in schema)
    return f"{kind} {bounds}".strip()
