"""A small client for the API at BASE_URL, which the scripts in this directory share."""

import base64
import gzip
import json
import os
import urllib.parse
import urllib.request
from collections.abc import Mapping
from typing import Any

TIMEOUT_SECONDS = 120


def credentials(user: str) -> tuple[str, str]:
    """The name and password that the application's script wrote to its env file for this user."""
    return os.environ[f"{user.upper()}_USER"], os.environ[f"{user.upper()}_PASSWORD"]


def basic(name: str, password: str) -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


class Client:
    def __init__(self, prefix: str, headers: Mapping[str, str] | None = None) -> None:
        self.base = os.environ["BASE_URL"].rstrip("/") + prefix
        self.headers = dict(headers or {})

    def call(self, method: str, path: str, body: object = None, form: Mapping[str, object] | None = None) -> Any:
        """Sends one request and returns the JSON answer. Any status but a success raises HTTPError."""
        headers, data = dict(self.headers), None
        if body is not None:
            data, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
        elif form is not None:
            data = urllib.parse.urlencode(form).encode()
        request = urllib.request.Request(self.base + path, data, headers, method=method)
        with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as answer:
            text = answer.read()
            print(answer.status, method, path)
            if answer.headers.get("Content-Encoding") == "gzip":
                text = gzip.decompress(text)
        return json.loads(text) if text else None
