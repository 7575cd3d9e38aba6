"""The requests that wait for a local model, and the one thread that works through them."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from helpers.models.base import Reply, Request

# One model already fills the machine, and its batches leave no memory for another's.
_MACHINE = threading.Lock()


class Ticket(Future[Reply]):
    """A request, and in time its reply. One that is cancelled gets no more work."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request

    def answer(self, reply: Reply) -> None:
        with suppress(InvalidStateError):
            self.set_result(reply)


class Waiting:
    def __init__(self, advance: Callable[[list[Ticket]], None], rest: Callable[[], None]) -> None:
        """`advance` does a little of the work on all unanswered tickets, and `rest` is called when none is left."""
        self._advance, self._rest = advance, rest
        self._tickets: list[Ticket] = []
        self._changing = threading.Lock()
        self._is_served = False

    def add(self, requests: Sequence[Request]) -> list[Ticket]:
        tickets = [Ticket(request) for request in requests]
        with self._changing:
            self._tickets += tickets
            if not self._is_served:
                self._is_served = True
                threading.Thread(target=self._serve, daemon=False).start()
        return tickets

    def _serve(self) -> None:
        with _MACHINE:
            while tickets := self._unanswered():
                try:
                    self._advance(tickets)
                except (
                    BaseException
                ) as error:  # the tokenizer's panics are no `Exception`, and none may be left waiting
                    for ticket in tickets:
                        with suppress(InvalidStateError):
                            ticket.set_exception(error)
            self._rest()

    def _unanswered(self) -> list[Ticket]:
        with self._changing:
            self._tickets = [ticket for ticket in self._tickets if not ticket.done()]
            self._is_served = bool(self._tickets)
            return list(self._tickets)
