"""A real ClickHouse on loopback: chDB's build of it, told to listen. Its database `default` is not an Atomic one."""

import contextlib
import ctypes
import http.client
import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

LISTEN = (
    "SYSTEM START LISTEN HTTP; SYSTEM START LISTEN TCP; "
    "SELECT sleepEachRow(1) FROM numbers(1000000) SETTINGS max_block_size = 1 FORMAT Null"
)
PASSWORD = "s3cret: p@ss'wörd"
PR_SET_PDEATHSIG = 1

# This build has no CREATE USER. `guarded` has a password, `reader` is read-only, and `limited` may only select.
# `documented` has the privileges that docs/cutover.md lists, and `blind` only those on the tests' databases.
# `bounded` and `cutting` have constraints on their settings.
OWN_DATABASE = (
    "<query>GRANT CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW, ALTER, INSERT, SELECT, TRUNCATE ON test_*.*</query>"
    "<query>GRANT TABLE ENGINE ON MergeTree, TABLE ENGINE ON ReplacingMergeTree, TABLE ENGINE ON Null</query>"
)
USERS = f"""
<clickhouse>
  <profiles>
    <default/>
    <reading><readonly>1</readonly></reading>
    <bounded>
      <compatibility>24.8</compatibility><offset>1</offset>
      <constraints>
        <max_table_size_to_drop><readonly/></max_table_size_to_drop>
        <max_parts_to_move><max>500</max></max_parts_to_move>
        <mutations_sync><max>1</max></mutations_sync>
      </constraints>
    </bounded>
    <cutting>
      <max_rows_in_set>1</max_rows_in_set><set_overflow_mode>break</set_overflow_mode>
      <constraints>
        <max_rows_in_set><readonly/></max_rows_in_set><set_overflow_mode><readonly/></set_overflow_mode>
      </constraints>
    </cutting>
  </profiles>
  <quotas><default/></quotas>
  <users>
    <default><password/><profile>default</profile></default>
    <guarded><password>{PASSWORD}</password><profile>default</profile></guarded>
    <policed><password/><profile>default</profile>
      <databases><policed><fact><filter>id > 0</filter></fact></policed></databases>
    </policed>
    <reader><password/><profile>reading</profile></reader>
    <bounded><password/><profile>bounded</profile></bounded>
    <cutting><password/><profile>cutting</profile></cutting>
    <limited><password/><profile>default</profile><grants><query>GRANT SELECT ON *.*</query></grants></limited>
    <plain><password/><profile>default</profile><grants>
      <query>GRANT SELECT, INSERT, CREATE, DROP, ALTER UPDATE, ALTER DELETE, ALTER MODIFY COMMENT ON *.*</query>
      <query>GRANT TABLE ENGINE ON *</query>
    </grants></plain>
    <documented><password/><profile>default</profile><grants>{OWN_DATABASE}
      <query>GRANT SELECT ON system.processes</query><query>GRANT KILL QUERY ON *.*</query>
      <query>GRANT SELECT ON system.parts</query><query>GRANT SELECT ON system.part_log</query>
      <query>GRANT SYSTEM FLUSH LOGS ON *.*</query>
    </grants></documented>
    <blind><password/><profile>default</profile><grants>{OWN_DATABASE}</grants></blind>
  </users>
</clickhouse>
"""


class QueryError(Exception):
    """ClickHouse refused a statement of the test's own."""


@dataclass
class Server:
    port: int
    native_port: int | None = None

    def send(self, sql, **settings):
        """The reply to one statement, as text."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request("POST", "/?" + urlencode({"wait_end_of_query": 1, **settings}), sql.encode())
            reply = connection.getresponse()
            text = reply.read().decode(errors="replace")
        if reply.status != 200:
            raise QueryError(text)
        return text


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def running_server(folder, library=None, logs=("query_log", "part_log"), server=None, extra=""):
    """Runs chdb-core's ClickHouse, or that of a libchdb.so, with its data in the folder. `extra` is more config."""
    server = server or Server(*free_ports(2))
    (folder / "users.xml").write_text(USERS, encoding="utf-8")
    (folder / "config.xml").write_text(
        f"<clickhouse><listen_host>127.0.0.1</listen_host><http_port>{server.port}</http_port>"
        f"<tcp_port>{server.native_port}</tcp_port><users_config>{folder}/users.xml</users_config>"
        + "".join(f"<{log}><database>system</database><table>{log}</table></{log}>" for log in logs)
        + f"{extra}</clickhouse>"
    )
    output = folder / "server.log"
    command = [sys.executable, "-I", __file__, *([library] if library else [])]
    with (
        output.open("w") as log,
        subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            while not answers(server):
                assert process.poll() is None, output.read_text()
                time.sleep(0.05)
            yield server
        finally:
            process.kill()


def answers(server):
    try:
        return server.send("select 1") == "1\n"
    except ConnectionError:
        return False


def serve(library=None):
    """Reads config.xml from the current folder, and ends when its parent does."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    data = Path.cwd() / "data"
    if library:
        argv = [b"clickhouse", b"--path=" + os.fsencode(data), f"--query={LISTEN}".encode()]
        ctypes.CDLL(library).chdb_query_cmdline(len(argv), (ctypes.c_char_p * len(argv))(*argv))
    else:
        from chdb import _chdb

        _chdb.query(LISTEN, "TabSeparated", path=str(data))


if __name__ == "__main__":
    serve(*sys.argv[1:])
