"""A proxy on loopback that delays each request, as the way to a hosted server does."""

import contextlib
import socket
import socketserver
import threading
import time

DELAY = 0.03
SLOW = b"takes a second"  # A request that holds this does.


class Distant(socketserver.ThreadingTCPServer):
    """`trips` counts the times that a client has sent something after connecting, or after an answer."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), Relay)
        self.behind, self.port, self.trips = port, self.server_address[1], 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.is_answered = True
        with socket.create_connection(("127.0.0.1", self.server.behind)) as far, contextlib.suppress(OSError):
            for end in (far, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.answer, args=[far], daemon=True).start()
            while data := self.request.recv(1 << 16):
                if self.is_answered:
                    self.is_answered = False
                    self.server.trips += 1
                    time.sleep(DELAY)
                time.sleep(SLOW in data)
                far.sendall(data)
            far.shutdown(socket.SHUT_RDWR)

    def answer(self, far):
        with contextlib.suppress(OSError):
            while data := far.recv(1 << 16):
                self.is_answered = True
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)
