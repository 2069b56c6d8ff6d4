"""Authentication of the organiser, by one shared key in a link, a cookie or a bearer token."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.ui.server.context import AppContext
from sikia.ui.server.middleware import HttpMiddleware
from sikia.ui.server.paths import ORGANISER_PATH, SIGN_OUT_PATH, get_route_path
from sikia.ui.server.templating import render_page

KEY_FILENAME = "organiser.key"
MIN_KEY_LENGTH = 16
COOKIE_MAX_AGE_S = 30 * 24 * 3600


def load_organiser_key(config: Config) -> str:
    """Return the configured key, or else the key in the data directory, which is generated on first use.

    Raises:
        InputError: The key is short enough to guess, or has characters that are unsafe in a URL.
    """
    key = config.organiser_key
    if key is None:
        key_path = config.data_directory / KEY_FILENAME
        if not (key_path.exists() and key_path.stat().st_size):
            config.create_data_directory()
            key_path.touch(mode=0o600)
            key_path.write_text(secrets.token_hex(16))
        key = key_path.read_text().strip()
    if not re.fullmatch(rf"[A-Za-z0-9_-]{{{MIN_KEY_LENGTH},}}", key):
        raise InputError(
            f"The organiser's key (SIKIA_KEY, or {KEY_FILENAME}) must have at least {MIN_KEY_LENGTH} characters, "
            f"each a letter, a digit, - or _. Got {len(key)} characters."
        )
    return key


@dataclass
class OrganiserAuthMiddleware(HttpMiddleware):
    """Requires the organiser's key for every path under /organiser, and handles signing in and out."""

    context: AppContext

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_protected = get_route_path(scope).startswith(ORGANISER_PATH)
        response = self._authenticate_organiser(Request(scope)) if is_protected else None
        await (response or self.app)(scope, receive, send)

    @property
    def _cookie_name(self) -> str:
        # Cookies ignore the port, so two servers on one host need different cookie names.
        return "sikia-" + hashlib.sha256(self.context.organiser_key.encode()).hexdigest()[:6]

    def _authenticate_organiser(self, request: Request) -> Response | None:
        """Return a redirect or the sign-in page, or None if `request` may proceed."""
        path = get_route_path(request.scope)
        cookie_path = self.context.path_prefix + ORGANISER_PATH
        redirect = RedirectResponse(f"{cookie_path}/", HTTPStatus.SEE_OTHER)

        query_key = request.query_params.get("key", "").strip()
        if self._is_valid_key(query_key):
            # The redirect removes the key from the address bar.
            is_https = request.url.scheme == "https"
            redirect.set_cookie(
                self._cookie_name, query_key, COOKIE_MAX_AGE_S, path=cookie_path, secure=is_https, httponly=True
            )
            return redirect

        has_cookie = self._has_valid_cookie(request)
        if has_cookie and request.method == "POST" and path == SIGN_OUT_PATH:
            redirect.delete_cookie(self._cookie_name, path=cookie_path)
            return redirect
        if has_cookie or self._is_valid_key(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return redirect if path == ORGANISER_PATH else None

        message = "That is not the key." if query_key else "Enter the key that Sikia printed when it started."
        html = render_page("sign-in.html", prefix=self.context.path_prefix, title="Organiser", message=message)
        return HTMLResponse(html, HTTPStatus.UNAUTHORIZED)

    def _has_valid_cookie(self, request: Request) -> bool:
        """Check the cookie. To prevent CSRF, a request from another site counts only if it is a page navigation."""
        is_from_other_site = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        is_navigation = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
        has_key = self._is_valid_key(request.cookies.get(self._cookie_name, ""))
        return has_key and (is_navigation or not is_from_other_site)

    def _is_valid_key(self, key: str) -> bool:
        return secrets.compare_digest(key.encode(), self.context.organiser_key.encode())
