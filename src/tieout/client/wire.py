"""The HTTP API's routes, and what each takes and gives. The client and the server both work from these."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec

from tieout.documents import files, toml_text
from tieout.evidence import claims
from tieout.evidence.bundles import Bundle
from tieout.evidence.dsse import Envelope
from tieout.evidence.kinds.token import Token
from tieout.evidence.trust import Key, TrustFile
from tieout.views.entries import MAX_PAGE, EntryDetail, Listing
from tieout.views.registry import Agent, StoredProfile
from tieout.views.requests import Request, RequestDetail, RequestStatus
from tieout.views.verdict import Verdict

Given = TypeVar("Given")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Endpoint(Generic[Given, Result]):
    """`given` is the query of a GET and the JSON body of a POST, which may have `limit` bytes."""

    method: Literal["GET", "POST"]
    path: str
    given: type[Given]
    result: type[Result]
    limit: int = files.MIB

    @property
    def parameter(self) -> str | None:
        """The name of the one part of the path that varies."""
        found = re.search(r"\{(\w+)\}", self.path)
        return found[1] if found else None


class Input(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a route takes. An unknown key is refused."""


class Page(msgspec.Struct, Generic[Result], frozen=True):
    """Part of a list. For the rest, pass `next` as `cursor`, until it is null."""

    items: list[Result]
    next: str | None


class Paging(Input, frozen=True, kw_only=True):
    """Which page of a list to give. `cursor` is the `next` of the page before."""

    cursor: str | None = None
    limit: Annotated[int, msgspec.Meta(extra_json_schema={"minimum": 1, "maximum": MAX_PAGE})] = 50


class RequestFilter(Paging, frozen=True):
    """Which requests to list."""

    status: RequestStatus | None = None
    agent: str | None = None


class EntryFilter(Paging, frozen=True):
    """Which ledger entries to list."""

    agent: str | None = None
    kind: str | None = None
    status: str | None = None
    since: str | None = None
    until: str | None = None
    search: str | None = None


class WhichVersion(Input, frozen=True):
    """A version of a profile; by default the newest."""

    version: int | None = None


class WhichBundle(Input, frozen=True):
    """An entry, by default the newest. `since` is an earlier checkpoint that the ledger must extend."""

    index: int | None = None
    since: str | None = None


class Batch(Input, frozen=True):
    """Up to 10,000 signed claims."""

    envelopes: list[Any]


class Verdicts(msgspec.Struct, frozen=True):
    """In the order of the claims."""

    verdicts: list[Verdict]


class NewHolder(Input, frozen=True):
    """`public_key` is an Ed25519 key in base64."""

    name: str
    public_key: str


class NewKey(Input, frozen=True):
    """Without `public_key`, for the reconciler or the attestor, the server makes the key."""

    name: str
    public_key: str | None = None
    pending: bool = False


class NewProfile(Input, frozen=True):
    """A profile's TOML. `file` is what messages call it."""

    text: str
    file: Annotated[str, msgspec.Meta(max_length=4096)] = "profile"


class Revocation(Input, frozen=True):
    """Why a key is revoked. It goes into the ledger."""

    reason: str


class Decided(Input, frozen=True):
    """Without the ruling `signed` by the reviewer's own key, the record rests on their token.

    `seen` is the last of the request's `entries` that the reviewer saw. If more joined, the answer is 409.
    """

    reason: str
    signed: Envelope | None = None
    seen: int | None = None


class Reinstatement(Input, frozen=True):
    """`request` is the agent's `suspended_by`, so that a late repeat cannot end a later suspension."""

    request: str
    reason: str
    signed: Envelope | None = None


class Caller(msgspec.Struct, frozen=True):
    """The token that was shown, and the name of the ledger."""

    token: Token
    origin: str


class CheckpointText(msgspec.Struct, frozen=True):
    """The ledger's size and root, as a signed note."""

    checkpoint: str


class Lines:
    """Stands for a result that is streamed as JSON Lines."""


CALLER = Endpoint("GET", "/v1/me", Input, Caller)
RECONCILE = Endpoint("POST", "/v1/reconcile", object, Verdict, claims.MAX_ENVELOPE_BYTES)
RECONCILE_MANY = Endpoint("POST", "/v1/reconcile-many", Batch, Verdicts, 64 * files.MIB)

AGENTS = Endpoint("GET", "/v1/agents", Paging, Page[Agent])
AGENT = Endpoint("GET", "/v1/agents/{name}", Input, Agent)
ADD_AGENT = Endpoint("POST", "/v1/agents", NewHolder, Key)
ADD_REVIEWER = Endpoint("POST", "/v1/reviewers", NewHolder, Key)
REINSTATE = Endpoint("POST", "/v1/agents/{name}/reinstate", Reinstatement, Agent)

PROFILES = Endpoint("GET", "/v1/profiles", Paging, Page[StoredProfile])
PROFILE = Endpoint("GET", "/v1/profiles/{name}", WhichVersion, StoredProfile)
PROFILE_HISTORY = Endpoint("GET", "/v1/profiles/{name}/versions", Paging, Page[StoredProfile])
PUT_PROFILE = Endpoint("POST", "/v1/profiles", NewProfile, StoredProfile, 2 * toml_text.MAX_BYTES)

REQUESTS = Endpoint("GET", "/v1/requests", RequestFilter, Page[Request])
REQUEST = Endpoint("GET", "/v1/requests/{id}", Input, RequestDetail)
APPROVE = Endpoint("POST", "/v1/requests/{id}/approve", Decided, Request)
REJECT = Endpoint("POST", "/v1/requests/{id}/reject", Decided, Request)

KEYS = Endpoint("GET", "/v1/keys", Paging, Page[Key])
ROTATE_KEY = Endpoint("POST", "/v1/keys", NewKey, Key)
ACTIVATE_KEY = Endpoint("POST", "/v1/keys/{id}/activate", Input, Key)
REVOKE_KEY = Endpoint("POST", "/v1/keys/{id}/revoke", Revocation, Key)

ENTRIES = Endpoint("GET", "/v1/entries", EntryFilter, Page[Listing])
ENTRY = Endpoint("GET", "/v1/entries/{index}", Input, EntryDetail)
BUNDLE = Endpoint("GET", "/v1/bundle", WhichBundle, Bundle)
TRUST = Endpoint("GET", "/v1/trust", Input, TrustFile)
CHECKPOINT = Endpoint("GET", "/v1/checkpoint", Input, CheckpointText)
LEDGER = Endpoint("GET", "/v1/ledger", Input, Lines)
