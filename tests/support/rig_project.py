"""A scratch project on a Rig."""

from support import clickhouse_values as values
from support.clickhouse_project import SETTINGS, ServerProject
from support.live import assert_exact

OWN_DATABASE = "select, insert, create, drop, alter, truncate on {schema}.*"
# What docs/cutover.md lists for changing views under inserts.
WATCHING = (
    *(f"select on system.{table}" for table in ("processes", "parts", "part_log")),
    "kill query, system flush logs on *.*",
)
# What docs/clusters.md adds.
CLUSTER = ("cluster, remote on *.*", "select on system.clusters", "select on system.processes")


class RigProject(ServerProject):
    """The layout is "single" for the first server alone, "cluster" for a profile with `cluster`, and "database" for a
    Replicated database. `server` is the host that the profile and the test's own queries reach."""

    def __init__(self, root, rig, layout):
        self.rig = rig
        self.layout = layout
        self.hosts = rig.servers[:1] if layout == "single" else rig.servers
        self.everywhere = " on cluster main" if layout == "cluster" else ""
        self.family = "" if layout == "single" else "Replicated"
        self.login = {}
        super().__init__(root, rig.servers[0])
        self.server.send(f"drop database {self.schema} sync")
        for host in self.hosts:
            host.send(f"create database {self.schema} engine {self.database_engine()}")
        self.set_engine("models")

    def set_engine(self, *kinds):
        """Has the nodes of these kinds use the layout's engine, unless they name another."""
        engines = "".join(f"{kind}: {{+engine: {self.family}MergeTree}}\n" for kind in kinds)
        self.write({"dbt_project.yml": self.read("dbt_project.yml") + engines})

    def database_engine(self):
        if self.layout != "database":
            return "Atomic"
        return f"Replicated('/clickhouse/databases/{self.schema}', '{{shard}}', '{{replica}}')"

    def connection_keys(self):
        keys = {"cluster": {"cluster": "main"}, "database": {"database_engine": self.database_engine()}}
        return {**super().connection_keys(), **keys.get(self.layout, {}), **self.login}

    def reach(self, index):
        """A profile that leads to a proxy stays as it is, since the proxy follows `server`."""
        direct = self.port == self.server.port
        self.server = self.hosts[index]
        if direct:
            self.port = self.server.port
            self.profile()

    def query_on(self, host, sql):
        return values.read_rows(host.send(sql, database=self.schema, default_format=values.FORMAT, **SETTINGS))

    def sync(self):
        """Waits until each replica has all the rows."""
        for host in self.hosts:
            for (table,) in self.query_on(host, "select table from system.replicas where database = currentDatabase()"):
                self.query_on(host, f"system sync replica `{table}` lightweight")

    def on_each(self, ask):
        """What a query, or a function with no arguments, gives on each host once it has caught up."""
        self.sync()
        entry, answers = self.server, []
        try:
            for self.server in self.hosts:  # noqa: B020
                answers.append(self.query(ask) if isinstance(ask, str) else ask())
        finally:
            self.server = entry
        return answers

    def assert_exact(self, expected, writers=None):
        self.on_each(lambda: assert_exact(self, expected, writers))

    def limit_user(self, *grants):
        """Has the profile name a user with only these grants, in which `{schema}` is the project's database."""
        for host in self.hosts:
            host.send(f"create user or replace {self.schema} identified by 'secret'")
            for grant in grants:
                host.send(f"grant {grant.format(schema=self.schema)} to {self.schema}")
        self.login = {"user": self.schema, "password": "secret"}
        self.profile()

    def drop_databases(self):
        for host in self.rig.servers:
            for name in host.send(f"show databases like '{self.schema}%'").splitlines():
                host.send(f"drop database {name} sync", check_table_dependencies=0)
            host.send(f"drop user if exists {self.schema}")
