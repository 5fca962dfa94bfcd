"""`docs serve`."""

import http.client
import signal
from pathlib import Path


def test_it_serves_the_site_on_loopback_and_nothing_else(project):
    assert "docs generate` first" in project.run("docs", "serve", code=2).out
    project.write(
        {
            "dbt_project.yml": "name: shop\nprofile: shop\nasset-paths: [assets]\n",
            "assets/a b.txt": "An asset",
            "models/orders.sql": "select 1 as id",
        }
    )
    project.run("docs", "generate")
    assert "loopback only" in project.run("docs", "serve", "--host", "0.0.0.0", code=2).out
    assert "no port 65536" in project.run("docs", "serve", "--port", "65536", code=2).out

    with project.start("docs", "serve", "--quiet", "--port", 0, "--no-browser") as server:
        try:
            port = int(server.stdout.readline().rstrip("/\n").rpartition(":")[2])

            def ask(path, method="GET", **headers):
                connection = http.client.HTTPConnection("127.0.0.1", port)
                connection.request(method, path, headers=headers)
                with connection.getresponse() as reply:
                    return reply.status, reply.read().decode()

            assert ask("/") == ask("/index.html") == (200, project.read("target/index.html"))
            assert ask("/assets/a%20b.txt", Host=f"localhost:{port}") == (200, "An asset")
            assert ask("/run_results.json")[0] == ask("/../profiles.yml")[0] == 404
            assert ask("/", Host="example.org")[0] == 403
            assert ask("/", "DELETE")[0] == 405
            sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
            listening = [row[1] for row in sockets if row[3] == "0A" and row[1].endswith(f":{port:04X}")]
            assert listening == [f"0100007F:{port:04X}"]
            assert "Address already in use" in project.run("docs", "serve", "--port", port, "--no-browser", code=2).out
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
