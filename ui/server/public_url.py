"""Shareable links: the server's base URL as other devices reach it, who can open it, and its QR code."""

import ipaddress
import socket
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

import psutil
import segno

from sikia.ui.server.context import AppContext

Audience = Literal["this computer", "this network", "anywhere"]
WILDCARD_HOSTS = ("0.0.0.0", "::", "")
# In order of preference. Home and school routers assign 192.168 or 10 addresses; 172 is usually Docker's bridge.
LAN_ADDRESS_PREFIXES = ("192.168.", "10.", "172.")
QR_MODULE_SIZE_PX = 8


@dataclass(frozen=True)
class ShareLink:
    """An absolute URL, and who can open it."""

    url: str
    audience: Audience

    @property
    def qr_code(self) -> str | None:
        """A PNG data URL, or None if `url` exceeds the capacity of a QR code."""
        try:
            return segno.make_qr(self.url).png_data_uri(scale=QR_MODULE_SIZE_PX)
        except segno.DataOverflowError:
            return None


@dataclass(frozen=True)
class BaseUrl:
    """The server's URL without a trailing slash, and who can open it."""

    url: str
    audience: Audience

    def build_link(self, path: str) -> ShareLink:
        return ShareLink(self.url + path, self.audience)


def get_base_url(context: AppContext, request_url: str) -> BaseUrl:
    """Return the configured public URL, or else the origin of `request_url`.

    A loopback origin is replaced by this computer's LAN address when the server listens on every interface.
    """
    url_parts = urlsplit(context.public_url or request_url)
    audience = _get_audience(url_parts.hostname or "")
    if context.public_url:
        return BaseUrl(context.public_url.rstrip("/"), audience)
    if audience == "this computer" and context.host in WILDCARD_HOSTS and (lan_address := _find_lan_address()):
        return BaseUrl(f"http://{lan_address}:{url_parts.port or 80}", "this network")
    return BaseUrl(f"{url_parts.scheme}://{url_parts.netloc}", audience)


def _get_audience(host: str) -> Audience:
    try:
        ip_address = ipaddress.ip_address(host)
    except ValueError:
        if host == "localhost":
            return "this computer"
        return "this network" if "." not in host or host.endswith(".local") else "anywhere"
    if ip_address.is_loopback or ip_address.is_unspecified:
        return "this computer"
    return "anywhere" if ip_address.is_global else "this network"


def _find_lan_address() -> str | None:
    """Return the preferred private IPv4 address among the network interfaces that are up."""
    active_interfaces = {name for name, statistics in psutil.net_if_stats().items() if statistics.isup}
    ip_addresses: list[str] = [
        entry.address
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in active_interfaces and entry.family == socket.AF_INET
    ]
    for prefix in LAN_ADDRESS_PREFIXES:
        for ip_address in ip_addresses:
            if ip_address.startswith(prefix):
                return ip_address
    return None
