"""Judges the payloads of `veridor learn --dry-run` with a validator that shares no code with Veridor.

Usage: check_payloads.py DESCRIPTION REPORT. It prints JSON: how many operations take a body, why each rejected payload
was rejected, and every text that names a host which could be reached.
"""

import functools
import ipaddress
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import jsonschema
import yaml

METHODS = ("post", "put", "patch", "delete")
VARIABLES = {
    "${marker}": "vdr-Qw3Er5Ty7Ui9Op1As2Df4Gh6",
    "${unique}": "vdr7k2m9x4q1z",
    "${uuid}": "3f2b8c1e-9d4a-4e6f-8a7b-5c0d1e2f3a4b",
}
DOCUMENTATION_NETWORKS = [ipaddress.ip_network(it) for it in ("192.0.2.0/24", "2001:db8::/32")]
HOST = re.compile(
    r"(?://|@)(\[[^\]]+\]|[\w.-]+)|\b(localhost|\d+(?:\.\d+){3}|[\w.-]+\.(?:com|net|org|io|dev|ai|local|internal))\b"
    r"|^([0-9a-f:]*::[0-9a-f:]*)$",
    re.IGNORECASE,
)


class Loader(yaml.SafeLoader):
    """Reads dates and words such as `on` as texts, as YAML 1.2 does."""


Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
Loader.add_constructor(
    "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value)
)


@functools.cache
def load(file: Path) -> Any:
    text = file.read_text(encoding="utf-8")
    return json.loads(text) if file.suffix == ".json" else yaml.load(text, Loader)


@dataclass
class Node:
    """A part of a description, with the file that its references start from."""

    file: Path
    value: Any

    def at(self, key: str) -> "Node":
        return Node(self.file, self.value.get(key, {}))

    def target(self) -> "Node":
        name, _, pointer = self.value["$ref"].partition("#")
        file = (self.file.parent / name).resolve() if name else self.file
        value = load(file)
        for step in unquote(pointer).split("/")[1:]:
            value = value[int(step) if isinstance(value, list) else step.replace("~1", "/").replace("~0", "~")]
        return Node(file, value)

    def resolved(self) -> "Node":
        return self.target().resolved() if isinstance(self.value, dict) and "$ref" in self.value else self


class Schemas:
    """Turns the schemas of a description into JSON Schema for a request."""

    def __init__(self, is_modern: bool) -> None:
        self.is_modern = is_modern
        self.definitions: dict[str, Any] = {}

    def convert(self, node: Node) -> Any:
        if isinstance(node.value, list):
            return [self.convert(Node(node.file, it)) for it in node.value]
        if not isinstance(node.value, dict):
            return node.value
        schema = {key: value for key, value in node.value.items() if key not in ("id", "$id", "$schema")}
        for key in ("items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "propertyNames"):
            if key in schema:
                schema[key] = self.convert(node.at(key))
        if "$ref" in schema:
            schema["$ref"] = self.define(node.target())
        properties = {name: node.at("properties").at(name) for name in schema.get("properties") or {}}
        read_only = [name for name, it in properties.items() if is_read_only(it)]
        schema["properties"] = {
            name: {"not": {}} if name in read_only else self.convert(it) for name, it in properties.items()
        }
        required = schema.pop("required", None)
        if isinstance(required, list):
            schema["required"] = [name for name in required if name not in read_only]
        if schema.get("type") == "file":
            schema["type"] = "string"
        is_nullable = not self.is_modern and (schema.get("nullable") or schema.get("x-nullable"))
        return {"anyOf": [schema, {"type": "null"}]} if is_nullable else schema

    def define(self, target: Node) -> str:
        name = str(id(target.value))
        if name not in self.definitions:
            self.definitions[name] = {}
            self.definitions[name] = self.convert(target)
        return f"#/definitions/{name}"

    def error(self, schema: Any, value: Any) -> Any:
        dialect = jsonschema.Draft202012Validator if self.is_modern else jsonschema.Draft4Validator
        whole = {"allOf": [schema], "definitions": self.definitions}
        return jsonschema.exceptions.best_match(
            dialect(whole, format_checker=jsonschema.FormatChecker()).iter_errors(value)
        )


def is_read_only(node: Node) -> bool:
    return any(isinstance(it.value, dict) and it.value.get("readOnly") is True for it in (node, node.resolved()))


@dataclass
class Body:
    schema: Node
    is_required: bool
    is_a_form: bool


def body_of(operation: Node, path_item: Node) -> Body | None:
    listed = [Node(it.file, one).resolved() for it in (operation, path_item) for one in it.value.get("parameters", [])]
    for parameter in listed:
        if parameter.value["in"] == "body":
            return Body(parameter.at("schema"), parameter.value.get("required", False), is_a_form=False)
    fields = {it.value["name"]: it.value for it in listed if it.value["in"] == "formData"}
    if fields:
        required = [name for name, it in fields.items() if it.get("required")]
        form = {"type": "object", "properties": fields, "required": required}
        return Body(Node(operation.file, form), bool(required), is_a_form=True)
    body = operation.at("requestBody").resolved()
    media_types = list(body.at("content").value)
    if not media_types:
        return None
    chosen = min(media_types, key=lambda it: (it != "application/json", "json" not in it, "form" not in it))
    return Body(body.at("content").at(chosen).at("schema"), body.value.get("required", False), "form" in chosen)


def bodies(description: Node) -> Iterator[tuple[str, Body]]:
    for path in description.at("paths").value:
        path_item = description.at("paths").at(path).resolved()
        for method in METHODS:
            if body := body_of(path_item.at(method).resolved(), path_item) if method in path_item.value else None:
                yield f"{method.upper()} {path}", body


def readings(text: str) -> Iterator[Any]:
    """A form has only texts, which a server reads as the types of its fields."""
    yield text
    yield text.split(",") if text else []
    for written in (text, f"[{text}]"):
        try:
            yield json.loads(written)
        except ValueError:
            continue


def rejection(schemas: Schemas, body: Body, payload: Any) -> str | None:
    if payload is None:
        return "it has no payload" if body.is_required else None
    if body.is_a_form:
        fields = body.schema.resolved().at("properties")
        for name, text in payload.items():
            field = schemas.convert(fields.at(name))
            payload[name] = next((it for it in readings(text) if schemas.error(field, it) is None), text)
    error = schemas.error(schemas.convert(body.schema), payload)
    return None if error is None else f"{error.json_path}: {error.message[:300]}"


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from texts_in(item)


def can_be_reached(host: str) -> bool:
    try:
        return not any(ipaddress.ip_address(host.strip("[]")) in it for it in DOCUMENTATION_NETWORKS)
    except ValueError:
        return not host.endswith(".invalid")


def main() -> None:
    file, report = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).read_text(encoding="utf-8")
    for variable, value in VARIABLES.items():
        report = report.replace(variable, value)
    payloads = {it["operation"]: it["payload"] for it in json.loads(report)["operations"]["planned"]}
    hosts = [
        f"{name}: {text}"
        for name, payload in payloads.items()
        for text in texts_in(payload)
        if any(can_be_reached("".join(groups)) for groups in HOST.findall(text))
    ]
    schemas = Schemas(is_modern=not str(load(file).get("openapi", "3.0")).startswith("3.0"))
    verdicts = {name: rejection(schemas, body, payloads[name]) for name, body in bodies(Node(file, load(file)))}
    rejected = {name: why for name, why in verdicts.items() if why}
    json.dump({"bodies": len(verdicts), "rejected": rejected, "hosts": hosts}, sys.stdout, indent=2)


if __name__ == "__main__":
    main()
