"""Close connections whose client has stopped sending a request or reading a reply."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

STALL_SECONDS = 30.0
"""A connection is closed when two checks this far apart find it waiting at the same point."""


class ImpatientProtocol(H11Protocol):
    """uvicorn itself times only the pause between a reply and the next request."""

    _progress = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        was_in_headers = self.conn.their_state is h11.IDLE
        cycle = self.cycle
        super().data_received(data)
        # Headers have one period in all, however slowly they trickle in.
        self._progress += not was_in_headers or self.cycle is not cycle

    def resume_writing(self) -> None:
        self._progress += 1
        super().resume_writing()

    def _check(self, before: tuple[int, int] | None) -> None:
        unsent = self.transport.get_write_buffer_size()
        now = (self._progress, unsent) if unsent or self._awaits_request() else None
        if now and now == before:
            self.transport.abort()
        else:
            self._next_check = self.loop.call_later(STALL_SECONDS, self._check, now)

    def _awaits_request(self) -> bool:
        if self.conn.their_state is h11.IDLE:
            return self.timeout_keep_alive_task is None
        is_our_turn = self.flow.read_paused or self.conn.they_are_waiting_for_100_continue
        return self.conn.their_state is h11.SEND_BODY and not is_our_turn
