"""The official MCP server behind its own authorization server, which lets everybody in.

Its arguments are a port, and the address that it takes for its own. With another address than its real one,
it accepts only tokens that were issued for that address.
"""

import secrets
import sys
import time

from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken, AuthorizationCode, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken


class Provider:
    def __init__(self):
        self.kept = {}

    async def register_client(self, client):
        self.kept[client.client_id] = client

    async def authorize(self, client, asked):
        code, fields = secrets.token_hex(), asked.model_dump(exclude={"state", "scopes"})
        self.kept[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **fields
        )
        return construct_redirect_uri(str(asked.redirect_uri), code=code, state=asked.state)

    async def exchange_authorization_code(self, client, code):
        token = secrets.token_hex()
        self.kept[token] = AccessToken(
            token=token, client_id=client.client_id, scopes=[], resource=code.resource
        )
        return OAuthToken(access_token=token)

    async def find(self, *keys):
        return self.kept.get(keys[-1])

    get_client = load_authorization_code = load_access_token = find


port, origin = sys.argv[1:]
auth = AuthSettings(
    issuer_url=origin,
    resource_server_url=f"{origin}/mcp",
    validate_token_resource=not origin.endswith(f":{port}"),
    client_registration_options=ClientRegistrationOptions(enabled=True),
)
server = MCPServer("shop", log_level="CRITICAL", auth=auth, auth_server_provider=Provider())


@server.tool()
def pay(amount: int) -> str:
    return f"Paid {amount}."


server.run("streamable-http", port=int(port))
