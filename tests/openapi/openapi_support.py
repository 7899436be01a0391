"""Small descriptions, and folders that serve them."""

import json
import re
import socket
import subprocess
from typing import Any

from jsonschema import Draft202012Validator
from support import Folder, Json, belljar

STRING = {"type": "string"}
EVERY_METHOD = '["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]'


def described(paths: Json, version: str = "3.0.3", **more: Any) -> Json:
    key = "swagger" if version == "2.0" else "openapi"
    return {key: version, "info": {"title": "Test", "version": "1"}, "paths": paths} | more


def operation(name: str, *parameters: Json, **more: Any) -> Json:
    return {"operationId": name, "parameters": list(parameters)} | more


def parameter(name: str, place: str, schema: Json | None = None, **more: Any) -> Json:
    return {"name": name, "in": place, "schema": schema or {}} | more


def body(schema: Json, media_type: str = "application/json", **more: Any) -> Json:
    return {"required": True, "content": {media_type: {"schema": schema} | more}}


def ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def place(
    folder: Folder, description: Json | str, base: str, keys: str = "", rule: str = ""
) -> None:
    """Writes the API `api` by hand, with every method allowed and none held for approval."""
    is_text = isinstance(description, str)
    file = "api.openapi.yaml" if is_text else "api.openapi.json"
    folder.write(file, description if is_text else json.dumps(description))
    folder.write(
        "api.toml",
        f'openapi = "{file}"\nbase_url = "{base}"\n{keys}\n'
        f'[[http]]\nallow = "{base}"\nmethods = {EVERY_METHOD}\n{rule}',
    )


def add(
    folder: Folder, description: Json | str | bytes, *flags: str, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs `belljar add` on a file called `api.txt`, outside the folder."""
    text = json.dumps(description) if isinstance(description, dict) else description
    file = folder.path.parent / "api.txt"
    file.write_bytes(text.encode() if isinstance(text, str) else text)
    return belljar(
        "add", f"openapi:{file}", "--dir", folder.path, "--name", "api", *flags, **options
    )


def answer(result: Json) -> Any:
    """The JSON in a successful result's first block."""
    assert not result.get("isError"), result
    return json.loads(result["content"][0]["text"])


def assert_clients_take(tool: Json) -> None:
    schema = tool["inputSchema"]
    assert re.fullmatch(r"\w{1,64}", tool["name"], re.ASCII)
    assert schema["type"] == "object"
    assert not {"allOf", "anyOf", "oneOf"} & set(schema)
    assert all(re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII) for name in schema["properties"])
    Draft202012Validator.check_schema(schema)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
