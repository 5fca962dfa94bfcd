"""A loopback proxy in front of ClickHouse, which records statements and makes faults."""

import contextlib
import http.client
import re
import signal
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

READ = re.compile(
    r"(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*+(?:select|with|show|desc|describe|exists|check|explain|set|use|kill|system\s+flush)\b",
    re.IGNORECASE | re.DOTALL,
)
DEFAULT_COMMENT = re.compile(r'/\* \{"app": "dbt".*\} \*/\n|\n/\* \{"app": "dbt".*\} \*/')
ACTIONS = {
    "kill_before": "kills the binary, and the server never sees the statement",
    "kill_after": "kills the binary once the server has run the statement",
    "drop_request": "closes the connection, and the server never sees the statement",
    "drop_reply": "closes the connection once the server has run the statement",
    "cut_headers": "closes the connection after `200 OK` and a progress header, and the server runs the statement",
    "cut_body": "closes the connection before the last line of the reply",
    "disconnect": "closes the connection at once, and the server runs the statement",
    "arrive_late": "closes the connection at once, and the server gets the statement after release()",
    "gateway_timeout": "answers 504 at once as a load balancer would, and the server runs the statement",
    "fail": "answers with an error of ClickHouse's, and the server never sees the statement",
    "too_many_requests": "answers 429 as a gateway would, and the server never sees the statement",
    "unavailable": "answers 503 as a load balancer would, and the server never sees the statement",
    "busy": "answers as a server with too many queries, which never sees the statement",
    "busy_view": "answers that a view's table has too many queries, and the server runs the statement",
    "hold": "forwards the statement only after release()",
    "hold_reply": "passes the reply on only after release()",
}
FORWARDED_FIRST = ("kill_after", "drop_reply", "cut_body", "hold_reply", "busy_view")
FAILURE = b"Code: 241. DB::Exception: The proxy failed this statement. (MEMORY_LIMIT_EXCEEDED)\n"
BUSY = b"Code: 202. DB::Exception: Too many simultaneous queries%s. (TOO_MANY_SIMULTANEOUS_QUERIES)\n"
# The server never sees a client's certificate: TLS ends here.
HOP_HEADERS = {"connection", "content-length", "keep-alive", "transfer-encoding", "x-clickhouse-ssl-certificate-auth"}


@dataclass
class Statement:
    sql: str  # Without the default query comment.
    url: str
    parameters: dict
    headers: dict

    @property
    def is_write(self):
        return not READ.match(self.sql)


@dataclass
class Fault:
    action: str
    matches: Callable[[Statement], bool]
    remaining: int
    statement: Statement | None = None
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def wait(self):
        assert self.reached.wait(120), "no statement met the fault"

    def release(self):
        self.released.set()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        self.server.connections += 1
        with contextlib.suppress(OSError):
            super().handle()

    def read_body(self):
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def forward(self, body):
        return self.send_to(self.server.project.server.port, body, "/?" + urlsplit(self.path).query)

    def send_to(self, port, body, path, timeout=None):
        """The status, headers and body of the reply, and whether the server ended it properly."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)) as upstream:
            upstream.request("POST", path, body, end_to_end(self.headers))
            reply = upstream.getresponse()
            try:
                return reply.status, end_to_end(reply.headers), reply.read(), True
            except http.client.IncompleteRead as cut:
                return reply.status, end_to_end(reply.headers), cut.partial, False

    def answer(self, status, headers, body, whole=True):
        self.close_connection = not whole
        self.send_response_only(status)
        if not self.server.listening:
            self.send_header("Connection", "close")
        for name, value in {**headers, "Content-Length": len(body) + (not whole)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        body = self.read_body()
        for old, new in self.server.rewrites.items():
            body = body.replace(old.encode(), new.encode())
        parameters = dict(parse_qsl(urlsplit(self.path).query))
        sql = DEFAULT_COMMENT.sub("", parameters.get("query") or body.decode(errors="replace"))
        fault = self.server.record(Statement(sql, self.path, parameters, dict(self.headers)))
        if fault:
            self.misbehave(fault, body)
        else:
            self.answer(*self.forward(body))

    def misbehave(self, fault, body):
        reply = self.forward(body) if fault.action in FORWARDED_FIRST else None
        if fault.action in ("disconnect", "cut_headers", "gateway_timeout"):
            threading.Thread(target=self.forward, args=[body], daemon=True).start()
        fault.reached.set()
        self.close_connection = True
        if fault.action.startswith("kill"):
            self.server.project.process.kill()
        elif fault.action.startswith("hold"):
            fault.released.wait()
            if not self.server.closed:
                self.answer(*(reply or self.forward(body)))
        elif fault.action == "arrive_late":
            self.connection.shutdown(socket.SHUT_RDWR)
            fault.released.wait()
            if not self.server.closed:
                self.forward(body)
        elif fault.action == "cut_headers":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-ClickHouse-Progress: {}\r\n")
        elif fault.action == "cut_body":
            status, headers, text, _ = reply
            self.answer(status, headers, b"".join(text.splitlines(keepends=True)[:-1]), whole=False)
        elif fault.action == "fail":
            self.answer(500, {"X-ClickHouse-Exception-Code": 241}, FAILURE)
        elif fault.action == "gateway_timeout":
            self.answer(504, {}, b"<html>Gateway Time-out</html>")
        elif fault.action in ("too_many_requests", "unavailable"):
            self.answer(503 if fault.action == "unavailable" else 429, self.server.busy_headers, b"")
        elif fault.action.startswith("busy"):
            detail = b" for table t: while pushing to view v" if reply else b". Maximum: 100"
            self.answer(503, {"X-ClickHouse-Exception-Code": 202}, BUSY % detail)


def end_to_end(headers):
    return {name: value for name, value in headers.items() if name.lower() not in HOP_HEADERS}


class Proxy(ThreadingHTTPServer):
    """Points the project's profile at itself. With an ssl.SSLContext, it speaks HTTPS."""

    request_queue_size = 64
    handler = Handler

    def __init__(self, project, tls=None, port=0):
        super().__init__(("127.0.0.1", port), self.handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.project = project
        self.statements = []
        self.connections = 0
        self.faults = []
        self.rewrites = {}  # Text to replace in each statement, to have the server answer as another would.
        self.busy_headers = {}  # Sent with a 429 or a 503.
        self.listening = True
        self.closed = False
        self.lock = threading.Lock()
        project.port = self.server_port
        project.profile()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *exception):
        self.closed = True
        self.stop_listening()
        for fault in self.faults:
            fault.release()

    def stop_listening(self):
        """Each connection that is open is closed after its next reply."""
        self.listening = False
        self.shutdown()
        self.server_close()

    @property
    def writes(self):
        return [statement for statement in self.statements if statement.is_write]

    def fault(self, action, nth=1, match=None):
        """Does one of ACTIONS at the nth matching statement from now.

        `match` is a regular expression to search for, in any letter case, or a function of a Statement. Without it,
        each write matches.
        """
        assert action in ACTIONS

        def matches(statement):
            if isinstance(match, str):
                return re.search(match, statement.sql, re.IGNORECASE | re.DOTALL)
            return match(statement) if match else statement.is_write

        self.faults.append(Fault(action, matches, nth))
        return self.faults[-1]

    def reset(self):
        """Forgets the statements and the faults."""
        with self.lock:
            for fault in self.faults:
                fault.release()
            self.faults, self.statements = [], []

    def run_killed(self, *args, nth, match=None, action="kill_after"):
        """Runs the binary and kills it at the nth matching statement. False if it succeeded before that."""
        fault = self.fault(action, nth, match)
        with self.project.start(*args) as process:
            out, err = process.communicate()
        self.faults.remove(fault)
        assert process.returncode == (-signal.SIGKILL if fault.reached.is_set() else 0), out + err
        return fault.reached.is_set()

    def run_held(self, *args, match, meanwhile, code=0):
        """Runs the binary, and calls `meanwhile` before the first matching statement. Gives the log on one line."""
        fault = self.fault("hold", match=match)
        with self.project.start(*args) as process:
            try:
                fault.wait()
                meanwhile()
            finally:
                fault.release()
            out, err = process.communicate()
        assert process.returncode == code, out + err
        return " ".join(out.split())

    def record(self, statement):
        """Returns the fault that is due, if one is."""
        due = None
        with self.lock:
            self.statements.append(statement)
            for fault in self.faults:
                if fault.remaining > 0 and fault.matches(statement):
                    fault.remaining -= 1
                    if fault.remaining == 0:
                        fault.statement, due = statement, fault
        return due


class ImpatientHandler(Handler):
    def send_to(self, port, body, path):
        try:
            return super().send_to(port, body, path, timeout=0.6)
        except TimeoutError:
            return 504, {}, b"<html>Gateway Time-out</html>", True


class ImpatientProxy(Proxy):
    """As nginx does after a minute, it hangs up on a server that is silent for 0.6 s, and answers 504."""

    handler = ImpatientHandler
