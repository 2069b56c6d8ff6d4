"""Access control for the API: allowed origins and the optional API key."""

import secrets
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sikia.ui.server.context import AppContext

_BEARER_SCHEME = HTTPBearer(auto_error=False, description="Required only if the server sets SIKIA_API_KEY.")


@dataclass(frozen=True, eq=False)
class ApiAuthenticator:
    """A FastAPI dependency that raises 403 for a disallowed origin, and 401 for a wrong API key."""

    context: AppContext

    async def __call__(
        self, request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER_SCHEME)]
    ) -> None:
        # CORS only hides the response. A cross-origin form submission would still start the computation.
        if not self._is_allowed_origin(request):
            raise HTTPException(
                HTTPStatus.FORBIDDEN, "This origin may not call the API. The operator can add it to SIKIA_ORIGINS."
            )
        expected_key = self.context.config.api_key
        received_key = bearer.credentials if bearer else ""
        if expected_key and not secrets.compare_digest(received_key.encode(), expected_key.encode()):
            raise HTTPException(
                HTTPStatus.UNAUTHORIZED, "This server needs its API key.", {"WWW-Authenticate": "Bearer"}
            )

    def _is_allowed_origin(self, request: Request) -> bool:
        origin = request.headers.get("origin")
        if origin is None or request.headers.get("sec-fetch-site") == "same-origin":
            return True
        allowed_origins = self.context.config.allowed_origins
        if origin in allowed_origins or "*" in allowed_origins:
            return True
        server_hosts = {request.headers.get("host"), urlsplit(self.context.public_url).netloc} - {""}
        return origin.partition("://")[2] in server_hosts
