"""A loopback TCP proxy that injects network faults between a browser and a test server."""

import contextlib
import socket
import socketserver
import threading
from dataclasses import dataclass

RECEIVE_BUFFER_BYTES = 65536
SHUTDOWN_POLL_INTERVAL_S = 0.02


@dataclass
class _ConnectionState:
    """The faults to apply to the current response on one keep-alive connection."""

    bytes_before_stall: int | None = None
    drops_response: bool = False


class FaultProxy:
    """A context manager that forwards `url` and `organiser_url` to `server`."""

    def __init__(self, server):
        self._server_address = ("127.0.0.1", server.port)
        self._open_sockets = set()
        self._is_disconnected = False
        self._drop_trigger = None
        self._speech_byte_limit = None
        self._speech_resumed = threading.Event()
        self._tcp_server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self._handle_connection)
        self._tcp_server.daemon_threads = True
        self.url = f"http://127.0.0.1:{self._tcp_server.server_address[1]}"
        self.organiser_url = server.urls.get("organiser", "").replace(server.url, self.url)

    def __enter__(self):
        threading.Thread(target=self._tcp_server.serve_forever, args=(SHUTDOWN_POLL_INTERVAL_S,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.disconnect()
        self._tcp_server.shutdown()
        self._tcp_server.server_close()

    def disconnect(self):
        """Close every open connection, and close new ones immediately until `reconnect`."""
        self._is_disconnected = True
        for open_socket in list(self._open_sockets):
            with contextlib.suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)
        self.resume_speech()

    def reconnect(self):
        self._is_disconnected = False

    def drop_next_response(self, request_substring):
        """Deliver the next request that contains `request_substring`, then disconnect instead of responding."""
        self._drop_trigger = request_substring.encode()

    def stall_speech_after(self, byte_count):
        """Stall each /v1/audio/speech response after `byte_count` bytes, as slow synthesis would."""
        self._speech_byte_limit = byte_count
        self._speech_resumed = threading.Event()

    def resume_speech(self):
        self._speech_byte_limit = None
        self._speech_resumed.set()

    def _handle_connection(self, client_socket, *_):
        if self._is_disconnected:
            return
        with contextlib.suppress(OSError), socket.create_connection(self._server_address) as server_socket:
            self._open_sockets |= {client_socket, server_socket}
            connection = (client_socket, server_socket, _ConnectionState())
            threading.Thread(target=self._forward_requests, args=connection, daemon=True).start()
            self._forward_responses(*connection)

    def _forward_requests(self, client_socket, server_socket, state):
        with contextlib.suppress(OSError):
            while chunk := client_socket.recv(RECEIVE_BUFFER_BYTES):
                if chunk.startswith((b"GET ", b"POST ")):
                    is_speech_request = chunk.startswith(b"POST /v1/audio/speech")
                    state.bytes_before_stall = self._speech_byte_limit if is_speech_request else None
                if self._drop_trigger and self._drop_trigger in chunk:
                    state.drops_response = True
                    self._drop_trigger = None
                server_socket.sendall(chunk)
            server_socket.shutdown(socket.SHUT_RDWR)

    def _forward_responses(self, client_socket, server_socket, state):
        while chunk := server_socket.recv(RECEIVE_BUFFER_BYTES):
            if state.drops_response:
                self.disconnect()
                return
            if (byte_limit := state.bytes_before_stall) is not None:
                client_socket.sendall(chunk[:byte_limit])
                state.bytes_before_stall = max(0, byte_limit - len(chunk))
                chunk = chunk[byte_limit:]
                if chunk:
                    self._speech_resumed.wait()
            client_socket.sendall(chunk)
