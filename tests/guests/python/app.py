"""Plain functions for componentize-py, without Belljar's template."""

import wit_world
from componentize_py_types import Err
from wit_world.imports import tracing


class WitWorld(wit_world.WitWorld):
    def echo(self, text: str) -> str:
        return text

    def divide(self, dividend: int, divisor: int) -> float:
        if divisor == 0:
            raise Err("cannot divide by zero")
        return dividend / divisor

    def traced(self, name: str) -> str:
        with tracing.Span(name) as span:
            span.set_attributes([tracing.Attribute("language", tracing.Value_Text("python"))])
            return span.context().trace_id
