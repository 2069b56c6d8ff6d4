"""A minimal asynchronous HTTP client for load generation against a local server."""

import asyncio
import json
from typing import Any

import httpx


class HttpStatusError(Exception):
    """The response's status was not 200."""

    def __init__(self, status: int, headers: str) -> None:
        super().__init__(status, headers)
        self.status = status


class RawHttpClient:
    """HTTP/1.1 over one keep-alive connection. A full client library would starve the server of CPU."""

    def __init__(self, url: str) -> None:
        self.port = int(url.rpartition(":")[2])
        self.streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def send_request(
        self, method: str, path: str, body: Any = b"", media_type: str = "application/json"
    ) -> bytes:
        """Send `body`, as JSON unless it is bytes, and return the response's body."""
        self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self.streams
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        request_headers = (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
            f"Content-Type: {media_type}\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        writer.write(request_headers.encode() + content)

        headers = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        if (status := int(headers.split()[1])) != 200:
            self.close()
            raise HttpStatusError(status, headers)
        if "content-length: " in headers:
            return await reader.readexactly(int(headers.partition("content-length: ")[2].split()[0]))
        return await _read_chunked_body(reader)

    async def request_speech(self, text: str, lang: str = "sw") -> bytes:
        """Request PCM, as the Speak tab does."""
        body = {"input": text, "lang": lang, "response_format": "pcm"}
        return await self.send_request("POST", "/v1/audio/speech", body)

    async def request_score(self, text: str, recording: bytes) -> bytes:
        form = httpx.Request("POST", "/", data={"text": text}, files={"file": recording})
        return await self.send_request("POST", "/v1/audio/scores", form.read(), form.headers["Content-Type"])

    def close(self) -> None:
        if self.streams:
            self.streams[1].close()
        self.streams = None


async def _read_chunked_body(reader: asyncio.StreamReader) -> bytes:
    body = b""
    while chunk_size := int(await reader.readline(), 16):
        body += (await reader.readexactly(chunk_size + 2)).removesuffix(b"\r\n")
    await reader.readline()
    return body
