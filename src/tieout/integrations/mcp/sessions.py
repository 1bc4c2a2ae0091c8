"""Which conversation an HTTP request belongs to."""

from collections import OrderedDict

from tieout.integrations.mcp.calls import ProxiedCalls
from tieout.integrations.mcp.catalog import Catalog
from tieout.integrations.mcp.conversations import Conversations
from tieout.integrations.mcp.exchange import Exchange

_MOST = 10_000


class Sessions:
    """Each session that the server issues is a conversation. All other requests share one.

    So a client gains no fresh allowance by leaving its session id out, or by making one up.
    """

    def __init__(self, conversations: Conversations) -> None:
        self.conversations, self._catalog = conversations, Catalog()
        self._shared = ProxiedCalls(conversations, self._catalog)
        self._issued: OrderedDict[str, Exchange] = OrderedDict()
        self._unknown: OrderedDict[str, Exchange] = OrderedDict()

    def exchange(self, session: str | None) -> Exchange:
        """Without a session, a request's id means something only within that request."""
        if session is None:
            return Exchange(self._shared)
        if session in self._issued:
            self._issued.move_to_end(session)
            return self._issued[session]
        return _kept(self._unknown, session, self._unknown.get(session) or Exchange(self._shared))

    def issue(self, session: str) -> None:
        """Start a conversation for a session that the server has just issued."""
        if session not in self._issued:
            _kept(self._issued, session, Exchange(ProxiedCalls(self.conversations, self._catalog)))

    def end(self, session: str) -> None:
        """Forget a session that the client has ended."""
        self._issued.pop(session, None)
        self._unknown.pop(session, None)


def _kept(exchanges: OrderedDict[str, Exchange], session: str, exchange: Exchange) -> Exchange:
    exchanges[session] = exchange
    exchanges.move_to_end(session)
    if len(exchanges) > _MOST:
        exchanges.popitem(last=False)
    return exchange
