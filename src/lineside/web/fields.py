"""An asset's options as the fields of a form, for the upload page and the HTTP API alike."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

from lineside.asset import Asset
from lineside.options import CaseOptions, flag


class Field(NamedTuple):
    """One option. `choices` is empty unless it takes only a few values."""

    name: str
    flag: str
    description: str
    is_file: bool
    choices: tuple[str, ...]
    default: object


def fields_of(asset: Asset) -> list[Field]:
    """Unit and site first, then the asset's own options, then those that it inherits."""
    fields = []
    for name in sorted(asset.options.in_order(), key=lambda n: n not in CaseOptions.model_fields):
        field = asset.options.model_fields[name]
        kinds = (field.annotation, *get_args(field.annotation))
        choices = [str(c) for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
        fields.append(
            Field(
                name,
                flag(name),
                field.description or "",
                Path in kinds,
                ("true", "false") if bool in kinds else tuple(choices),
                None if field.is_required() else field.default,
            )
        )
    return fields


def request_body(asset: Asset) -> dict[str, Any]:
    """The upload form as OpenAPI describes it."""
    file = {"type": "string", "format": "binary"}
    properties: dict[str, Any] = {
        "files": {"type": "array", "items": file, "description": "The inputs."},
        "model": file | {"description": "A model file, or the name of one of the server's."},
        "time": {"type": "string", "description": "When inputs that do not say were recorded."},
        "name_pattern": {"type": "string", "description": "As in '{unit}_{time}'."},
    }
    for field in fields_of(asset):
        kind = file if field.is_file else {"type": "string"}
        properties[field.name] = kind | {"description": field.description}
    schema = {"type": "object", "required": ["files"], "properties": properties}
    return {"required": True, "content": {"multipart/form-data": {"schema": schema}}}
