"""Two real ClickHouse servers as the shards of the cluster `shards`.

Distributed tables and `clusterAllReplicas` are the servers' own. `ON CLUSTER` is not, since they have no Keeper: the
proxy takes the clause out, sends the statement to each, and answers as ClickHouse documents. Nothing is replicated.
"""

import contextlib
import re
import threading
from urllib.parse import parse_qsl, urlencode, urlsplit

from support.clickhouse_project import ServerProject
from support.clickhouse_server import Server, free_ports, running_server
from support.proxy import Handler, Proxy

ON_CLUSTER = re.compile(rb"\son\s+cluster\s+[\"'`]?(?:shards|pair)[\"'`]?", re.IGNORECASE)
STATUS_HEADER = (
    "host\tport\tstatus\terror\tnum_hosts_remaining\tnum_hosts_active\n"
    "String\tUInt16\tNullable(Int64)\tNullable(String)\tUInt64\tUInt64\n"
)


class Shards:
    """The cluster `pair` has the same two servers as the replicas of one shard."""

    def __init__(self, folder):
        ports = free_ports(4)
        self.folder = folder
        self.servers = [Server(*ports[:2]), Server(*ports[2:])]
        self.running = {}

    def start(self, index):
        first, second = (f"<replica><host>127.0.0.1</host><port>{s.native_port}</port></replica>" for s in self.servers)
        clusters = (
            f"<remote_servers><shards><shard>{first}</shard><shard>{second}</shard></shards>"
            f"<pair><shard><internal_replication>true</internal_replication>{first}{second}</shard></pair></remote_servers>"
        )
        folder = self.folder / str(index)
        folder.mkdir(exist_ok=True)
        self.running[index] = contextlib.ExitStack()
        self.running[index].enter_context(running_server(folder, server=self.servers[index], extra=clusters))

    def stop(self, index):
        self.running.pop(index).close()

    def start_all(self):
        for index in {0, 1} - set(self.running):
            self.start(index)

    def __enter__(self):
        self.start_all()
        return self

    def __exit__(self, *exception):
        for index in list(self.running):
            self.stop(index)


class ClusterProject(ServerProject):
    """`server` is the node that the profile and the test's own queries reach."""

    def __init__(self, root, shards):
        self.shards = shards
        super().__init__(root, shards.servers[0])
        shards.servers[1].send(f"create database {self.schema} engine Atomic")

    def connection_keys(self):
        return {**super().connection_keys(), "cluster": "shards"}

    def reach(self, index):
        self.server = self.shards.servers[index]

    def on_each(self, ask):
        """What a query, or a function with no arguments, gives on each shard."""
        entry, answers = self.server, []
        try:
            for server in self.shards.servers:
                self.server = server
                answers.append(self.query(ask) if isinstance(ask, str) else ask())
        finally:
            self.server = entry
        return answers

    def drop_databases(self):
        def drop():
            for name in self.server.send(f"show databases like '%{self.schema}%'").splitlines():
                self.server.send(f"drop database {name} sync", check_table_dependencies=0)

        self.on_each(drop)


class QueueHandler(Handler):
    def forward(self, body):
        proxy = self.server
        plain, clauses = ON_CLUSTER.subn(b"", body)
        for old, new in proxy.stand_ins.items():
            plain = re.sub(old.encode(), new.encode(), plain)
        if not clauses and not (proxy.replicates and re.search(proxy.replicates, plain)):
            return super().forward(plain)
        # The queue runs a statement outside the client's session, and needs no default database to make one.
        dropped = ("session_", "database") if b"create database" in plain else ("session_",)
        kept = [pair for pair in parse_qsl(urlsplit(self.path).query) if not pair[0].startswith(dropped)]
        with proxy.queue_lock:
            rows = [self.run_on(index, plain, "/?" + urlencode(kept)) for index in (0, 1)]
        return 200, {}, (STATUS_HEADER + "".join(rows)).encode(), True

    def run_on(self, index, sql, path):
        proxy = self.server
        server = proxy.project.shards.servers[index]
        status, error = "0", ""
        mishap = proxy.take_mishap(index, sql)
        if mishap == "fail":
            status, error = "243", "Code: 243. DB::Exception: Cannot reserve space. (NOT_ENOUGH_SPACE)"
        else:
            if mishap == "stop":
                proxy.project.shards.stop(index)
            queue = proxy.queues[index]
            queue.append((sql, path))
            if index not in proxy.project.shards.running:
                status = error = "\\N"
            while queue and index in proxy.project.shards.running:
                code, headers, text, _ = self.send_to(server.port, *queue.pop(0))
                status = "0" if code == 200 else headers["X-ClickHouse-Exception-Code"]
                error = "" if code == 200 else " ".join(text.decode().replace("\\", "").split())
        return f"127.0.0.1\t{server.native_port}\t{status}\t{error}\t0\t0\n"


class ClusterProxy(Proxy):
    """As in ClickHouse's DDL queue, what a stopped host missed is run there before anything later."""

    handler = QueueHandler

    def __init__(self, project):
        self.queues = ([], [])
        self.queue_lock = threading.Lock()
        self.mishaps = []
        self.replicates = None  # A pattern for the statements that go to both with no clause.
        self.stand_ins = {}  # Patterns to replace after a statement is recorded, for what these servers cannot run.
        super().__init__(project)

    def mishap(self, action, index, match):
        """At the next matching `ON CLUSTER` statement, that shard reports an error ("fail") or is killed ("stop")."""
        self.mishaps.append((action, index, match))

    def take_mishap(self, index, sql):
        for mishap in self.mishaps:
            if mishap[1] == index and re.search(mishap[2], sql.decode(), re.DOTALL):
                self.mishaps.remove(mishap)
                return mishap[0]
        return None
