"""URL paths that the middleware, routes and pages share. All are relative to the reverse proxy's path prefix."""

from starlette.types import Scope

API_PATH = "/v1"
MANUAL_PATH = "/manual"
ORGANISER_PATH = "/organiser"
SIGN_OUT_PATH = f"{ORGANISER_PATH}/sign-out"
NO_STORE_HEADERS = {"Cache-Control": "no-store"}


def get_route_path(scope: Scope) -> str:
    """Return the request's path without the path prefix."""
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    return path


def is_api_request(scope: Scope) -> bool:
    return get_route_path(scope).startswith(f"{API_PATH}/")
