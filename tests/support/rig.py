"""Full ClickHouse servers on loopback, with ZooKeeper and Kafka. `make rig` installs them.

Replication, the DDL queue, Replicated databases, `CREATE USER`, asynchronous inserts and the native protocol are real
here. The servers hold no Keeper, so ZooKeeper stands in. To keep a rig running between test runs:

    PYTHONPATH=tests .deps/venv/bin/python -m support.rig --port 19300    # then set FLOWSTONE_TEST_RIG=19300
"""

import argparse
import contextlib
import ctypes
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.clickhouse_server import PR_SET_PDEATHSIG, Server

DEPS = Path(__file__).parents[2] / ".deps"
HOST = "127.0.0.1"
# Added to a rig's first port. The first three are followed by one port for each server.
HTTP, NATIVE, INTERSERVER, ZOOKEEPER, KAFKA, PORTS = 0, 10, 20, 30, 40, 42
JAVA = ("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true")
ZOOKEEPER_CLASSES = "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar"
SERVER_MAIN = "_Z25mainEntryClickHouseServeriPPc"  # int mainEntryClickHouseServer(int, char**)
START_SECONDS = 300

USERS = f"""<clickhouse>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><networks><ip>{HOST}</ip></networks><profile>default</profile><quota>default</quota>
    <access_management>1</access_management>
  </default></users>
</clickhouse>
"""

# chDB shrinks the background pools, some to nothing, and keeps no merged parts. The last block undoes that.
CONFIG = """<clickhouse>
  <listen_host>{host}</listen_host><http_port>{http}</http_port><tcp_port>{native}</tcp_port>
  <interserver_listen_host>{host}</interserver_listen_host><interserver_http_host>{host}</interserver_http_host>
  <interserver_http_port>{interserver}</interserver_http_port>
  <send_crash_reports>
    <enabled>false</enabled><send_logical_errors>false</send_logical_errors><endpoint/>
  </send_crash_reports>
  <disable_internal_dns_cache>1</disable_internal_dns_cache>
  <mlock_executable>false</mlock_executable>
  <asynchronous_metrics_update_period_s>60</asynchronous_metrics_update_period_s>

  <path>{folder}/data/</path>
  <logger><level>warning</level><log>{folder}/server.log</log></logger>
  <query_log><database>system</database><table>query_log</table></query_log>
  <part_log><database>system</database><table>part_log</table></part_log>

  <user_directories>
    <users_xml><path>{folder}/users.xml</path></users_xml>
    <local_directory><path>{folder}/access/</path></local_directory>
  </user_directories>
  <access_control_improvements>
    <on_cluster_queries_require_cluster_grant>true</on_cluster_queries_require_cluster_grant>
    <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
    <select_from_information_schema_requires_grant>true</select_from_information_schema_requires_grant>
  </access_control_improvements>

  <zookeeper><node><host>{host}</host><port>{zookeeper}</port></node></zookeeper>
  <distributed_ddl><path>/clickhouse/task_queue/ddl</path></distributed_ddl>
  <remote_servers><main>{shards}</main></remote_servers>
  <macros><cluster>main</cluster><shard>{shard}</shard><replica>r{number}</replica></macros>

  <background_pool_size>16</background_pool_size>
  <background_fetches_pool_size>16</background_fetches_pool_size>
  <background_common_pool_size>8</background_common_pool_size>
  <background_schedule_pool_size>32</background_schedule_pool_size>
  <background_distributed_schedule_pool_size>16</background_distributed_schedule_pool_size>
  <background_message_broker_schedule_pool_size>16</background_message_broker_schedule_pool_size>
  <merge_tree><old_parts_lifetime>480</old_parts_lifetime></merge_tree>
</clickhouse>
"""


def is_open(port):
    with socket.socket() as link:
        return link.connect_ex((HOST, port)) == 0


def free_range():
    """The ports are below those that the system gives to clients, which could take one while a server is down."""
    while True:
        first = random.SystemRandom().randrange(20_000, 32_000, 50)
        if not any(is_open(first + offset) for offset in range(PORTS)):
            return first


def end_with_parent():
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Rig:
    """The cluster `main`. `shards` has the number of each server's shard. Each part starts when it is first needed,
    unless it is already listening, and the end of the block kills those that were started."""

    def __init__(self, folder, version="25.8", shards=(1, 1), port=None):
        self.folder = folder
        self.version = version
        self.shards = shards
        self.port = port or free_range()
        self.servers = [Server(self.port + HTTP + i, self.port + NATIVE + i) for i in range(len(shards))]
        self.running = {}

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self.start_zookeeper()
            self.start(*range(len(self.servers)))
            on_failure.pop_all()
        return self

    def __exit__(self, *exception):
        for name in reversed(list(self.running)):
            self.kill(name)

    def start(self, *indexes):
        down = [index for index in indexes if not is_open(self.servers[index].port)]
        library = next((DEPS / f"clickhouse-{self.version}").glob("chdb/_chdb*.so"))
        for index in down:
            files = {"users.xml": USERS, "config.xml": self.config(index)}
            self.launch(f"r{index + 1}", files, sys.executable, "-m", "support.rig", "--serve", library)
        for index in down:
            self.wait_for(f"r{index + 1}", self.servers[index].port)

    def stop(self, index):
        self.kill(f"r{index + 1}")

    def broker(self):
        """The address of Kafka, which makes each topic on its first use."""
        port = self.port + KAFKA
        if not is_open(port):
            properties = (
                "process.roles=broker,controller\nnode.id=1\nlog.dirs=data\n"
                f"listeners=PLAINTEXT://{HOST}:{port},CONTROLLER://{HOST}:{port + 1}\n"
                f"controller.listener.names=CONTROLLER\ncontroller.quorum.voters=1@{HOST}:{port + 1}\n"
                "offsets.topic.replication.factor=1\noffsets.topic.num.partitions=1\n"
                "group.initial.rebalance.delay.ms=0\nlog.cleaner.dedupe.buffer.size=2097152\n"
            )
            java = (*JAVA, "-cp", DEPS / "kafka/*")
            storage = ("kafka.tools.StorageTool", "format", "--cluster-id", "loopback", "--config", "server.properties")
            assert self.launch("kafka", {"server.properties": properties}, *java, *storage).wait() == 0
            self.launch("kafka", {}, *java, "kafka.Kafka", "server.properties")
            self.wait_for("kafka", port)
        return f"{HOST}:{port}"

    def start_zookeeper(self):
        port = self.port + ZOOKEEPER
        if is_open(port):
            return
        config = (
            f"clientPortAddress={HOST}\nclientPort={port}\ndataDir=data\n"
            "admin.enableServer=false\nforceSync=no\nmaxClientCnxns=0\nmaxSessionTimeout=120000\n"
        )
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        self.launch("zookeeper", {"zoo.cfg": config}, *JAVA, "-cp", ZOOKEEPER_CLASSES, main, "./zoo.cfg")
        self.wait_for("zookeeper", port)

    def config(self, index):
        shards = "".join(
            "<shard><internal_replication>true</internal_replication>"
            + "".join(
                f"<replica><host>{HOST}</host><port>{server.native_port}</port></replica>"
                for server, own in zip(self.servers, self.shards, strict=True)
                if own == shard
            )
            + "</shard>"
            for shard in sorted(set(self.shards))
        )
        return CONFIG.format(
            host=HOST,
            http=self.servers[index].port,
            native=self.servers[index].native_port,
            interserver=self.port + INTERSERVER + index,
            zookeeper=self.port + ZOOKEEPER,
            folder=self.folder / f"r{index + 1}",
            shards=shards,
            shard=self.shards[index],
            number=index + 1,
        )

    def launch(self, name, files, *command):
        home = self.folder / name
        home.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            (home / file).write_text(text, encoding="utf-8")
        env = {"PYTHONPATH": str(Path(__file__).parents[1]), "CLICKHOUSE_WATCHDOG_ENABLE": "0"}
        # Or the server would look for a cloud's metadata service when it starts.
        env["AWS_EC2_METADATA_DISABLED"] = "true"
        with (home / "console.log").open("ab") as log:
            self.running[name] = subprocess.Popen(
                command, cwd=home, env=os.environ | env, stdout=log, stderr=log, preexec_fn=end_with_parent
            )
        return self.running[name]

    def wait_for(self, name, port):
        deadline = time.monotonic() + START_SECONDS
        while not is_open(port):
            starting = self.running[name].poll() is None and time.monotonic() < deadline
            assert starting, f"{name} did not start: see the logs in {self.folder / name}"
            time.sleep(0.1)

    def kill(self, name):
        with self.running.pop(name) as process:
            process.kill()


def serve(library):
    """The body of a server's process. The library needs Python's symbols, so it cannot be started in another way."""
    argv = [b"clickhouse-server", b"--config-file=config.xml"]
    os._exit(ctypes.CDLL(library)[SERVER_MAIN](len(argv), (ctypes.c_char_p * (len(argv) + 1))(*argv, None)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, help="the first server's HTTP port")
    parser.add_argument("--version", choices=["25.8", "24.8"], default="25.8")
    parser.add_argument("--shards", type=int, nargs="+", default=[1, 1], help="the shard of each server")
    parser.add_argument("--kafka", action="store_true", help="start the broker too")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.serve)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with (
        tempfile.TemporaryDirectory() as folder,
        Rig(Path(folder), options.version, options.shards, options.port) as rig,
    ):
        print("ready", rig.port, rig.broker() if options.kafka else "", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
