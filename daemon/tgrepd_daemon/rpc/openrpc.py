"""The OpenRPC document, generated from the message types."""

from typing import Any

import msgspec

from tgrepd_protocol import VERSION, errors
from tgrepd_protocol.methods import ROOT_PARAMETER, SIGNATURES, message_type


def describe() -> dict[str, Any]:
    types = [message_type(name) for each in SIGNATURES.values() for name in (each.params, each.result)]
    references, schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    methods = []
    for (name, signature), params, result in zip(
        SIGNATURES.items(), references[::2], references[1::2], strict=True
    ):
        schema = schemas[params["$ref"].rpartition("/")[2]]
        fields = [
            {"name": field, "required": field in schema["required"], "schema": field_schema}
            for field, field_schema in schema["properties"].items()
        ] + [ROOT_PARAMETER] * signature.takes_root
        methods.append(
            {
                "name": name,
                "summary": signature.summary,
                "paramStructure": "by-name",
                "params": sorted(fields, key=lambda field: not field["required"]),
                "result": {"name": "result", "schema": result},
            }
        )
    return {
        "openrpc": "1.3.2",
        "info": {"title": "tgrepd", "version": VERSION},
        "methods": methods,
        "components": {
            "schemas": schemas,
            "errors": {
                name: {"code": kind.code, "message": kind.__doc__} for name, kind in errors.KINDS.items()
            },
        },
    }
