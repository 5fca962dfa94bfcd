"""On a distant server, only a slow test is worth the statements that prove it unchanged."""

from support.latency import SLOW, Distant
from support.maintenance import build


def test_only_a_slow_test_is_proved_and_it_still_sees_a_change(server_project):
    p = server_project
    p.query("create table events engine MergeTree order by id as select 1 as id")
    quick = "select * from {{ target.schema }}.events where id = 0"
    p.write({"tests/quick.sql": quick, "tests/slow.sql": f"{quick} and '{SLOW.decode()}' != ''"})
    with Distant(p.server.port) as distant:
        p.profile(port=distant.port)
        assert build(p) == {"quick": "BUILT", "slow": "BUILT"}
        assert "system.parts where active" not in p.read("logs/dbt.log")
        assert build(p)["slow"] == "BUILT"
        assert build(p)["slow"] == "UNCHANGED"
        p.query("insert into events values (0)")
        assert "ERROR=2" in p.run("build", code=1).out
