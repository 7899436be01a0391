"""What every area's tests share. Fixtures are in `tests/conftest.py`."""

from support.folder import Folder
from support.otlp import Receiver, receiving
from support.paths import AGENT, BELLJAR, DEMO, ROOT, component
from support.process import DEADLINE, Process, belljar, environment, eventually, run
from support.protocol import ERAS, LEGACY, MODERN, Json, error_type, text
from support.served import HttpHost
from support.stdio import Session
from support.upstream import Reply, Request, Upstream, upstream_server

__all__ = [
    "AGENT",
    "BELLJAR",
    "DEADLINE",
    "DEMO",
    "ERAS",
    "LEGACY",
    "MODERN",
    "ROOT",
    "Folder",
    "HttpHost",
    "Json",
    "Process",
    "Receiver",
    "Reply",
    "Request",
    "Session",
    "Upstream",
    "belljar",
    "component",
    "environment",
    "error_type",
    "eventually",
    "receiving",
    "run",
    "text",
    "upstream_server",
]
