"""An asyncio event loop for a component, which has no sockets or threads to build one on."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVarTuple

Ts = TypeVarTuple("Ts")


class _Sleeper:
    """Takes the place of a selector: only a timer can wake a task."""

    def select(self, timeout: float | None) -> list[object]:
        if timeout is None:
            raise RuntimeError("every task is waiting for something that cannot happen")
        if timeout > 0:
            time.sleep(timeout)
        return []


class _Loop(asyncio.BaseEventLoop):
    _selector = _Sleeper()

    def _process_events(self, events: list[object]) -> None:
        """There are none."""

    def _write_to_self(self) -> None:
        """No other thread needs to wake the loop."""

    def run_in_executor(
        self, executor: object, func: Callable[[*Ts], Any], *args: *Ts
    ) -> asyncio.Future[Any]:
        async def in_this_thread() -> Any:
            return func(*args)

        return self.create_task(in_this_thread())


def install() -> None:
    """Makes `asyncio.run` use this loop."""
    for module in [asyncio, asyncio.events]:
        vars(module)["new_event_loop"] = _Loop
