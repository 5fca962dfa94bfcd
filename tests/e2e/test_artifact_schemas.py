"""The real dbt that `make test` installs judges our artifacts and lock file. It is slow, so it starts once."""

import json
import os
import subprocess

import yaml
from support.clickhouse_project import ServerProject
from support.hub import Hub, Repository, archive, package_files
from support.project import ROOT

FILES = {
    "dbt_project.yml": """
        name: shop
        profile: shop
        on-run-start: select 1
        on-run-end: [select 2]
        models: {shop: {+meta: {owner: me}, +docs: {node_color: red}}}
    """,
    "selectors.yml": "selectors: [{name: daily, definition: {method: tag, value: daily}}]",
    "seeds/raw.csv": "id,at\n1,2020-01-01 00:00:00\n",
    "analyses/study.sql": "select * from {{ ref('orders') }}",
    "macros/cents.sql": "{% macro cents(x) %}{{ x }} * 100{% endmacro %}",
    "functions/twice.sql": "x * 2",
    "functions/twice.yml": """
        functions: [{name: twice, arguments: [{name: x, data_type: integer}], returns: {data_type: integer}}]
    """,
    "models/docs.md": "{% docs about %}All orders{% enddocs %}",
    "models/base.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('raw') }}",
    "models/orders.sql": """
        {{ config(materialized='incremental', unique_key='id', tags='daily', post_hook='select 3') }}
        select id, {{ cents('id') }} as cents, "at" from {{ ref('base') }}
    """,
    "models/events.sql": """
        {{ config(materialized='incremental', incremental_strategy='microbatch', event_time='at', batch_size='year',
                  begin='2020-01-01', unique_key='id') }}
        select * from {{ ref('raw') }}
    """,
    "models/people_v1.sql": "select cast(1 as integer) as id",
    "models/people_v2.sql": "select cast(2 as integer) as id",
    "models/days.sql": "select cast('2020-01-01' as date) as day",
    "models/broken.sql": "select nothing from nowhere",
    "models/after_broken.sql": "select * from {{ ref('broken') }}",
    "models/off.sql": "{{ config(enabled=false) }} select 1",
    "models/scores.py": "def model(dbt, session):\n    return dbt.ref('orders')\n",
    "tests/single.sql": "{{ config(store_failures=true, severity='warn') }} select id from {{ ref('raw') }}",
    "snapshots/history.sql": """
        {% snapshot history %}
        {{ config(strategy='check', check_cols='all', unique_key='id') }} select id from {{ ref('raw') }}
        {% endsnapshot %}
    """,
    "models/properties.yml": """
        groups: [{name: finance, owner: {name: Ann, email: ann@example.test}}]
        macros: [{name: cents, description: In cents, arguments: [{name: x, type: string}]}]
        analyses: [{name: study, description: A study}]
        seeds: [{name: raw, config: {event_time: at}, columns: [{name: id, data_tests: [unique]}]}]
        snapshots:
          - {name: copies, relation: ref('raw'), config: {strategy: timestamp, updated_at: '"at"', unique_key: id}}
        models:
          - name: orders
            description: "{{ doc('about') }}"
            config: {group: finance, access: public}
            columns:
              - name: id
                config: {meta: {pii: false}, tags: [key]}
                data_tests:
                  - not_null
                  - unique: {config: {enabled: false}}
                  - relationships: {arguments: {to: "source('app', 'log')", field: id}}
          - name: people
            config: {materialized: table, contract: {enforced: true}}
            constraints: [{type: check, name: positive, expression: id > 0}]
            columns: [{name: id, data_type: integer, constraints: [{type: not_null, warn_unsupported: false}]}]
            versions: [{v: 1, deprecation_date: 2999-01-01}, {v: 2}]
          - name: days
            time_spine: {standard_granularity_column: day}
            columns: [{name: day, granularity: day}]
        sources:
          - name: app
            schema: "{{ target.schema }}"
            config: {loaded_at_field: '"at"', freshness: {warn_after: {count: 1, period: day}}}
            tables:
              - {name: log, identifier: raw, columns: [{name: id}], external: {location: somewhere}}
              - {name: gone}
              - {name: unused, config: {enabled: false}}
        exposures: [{name: board, type: dashboard, owner: {name: me}, depends_on: ["ref('orders')", "metric('total')"]}]
        unit_tests:
          - name: works
            model: orders
            overrides: {macros: {is_incremental: false}}
            given: [{input: "ref('base')", format: sql, rows: 'select 1 as id, 2 as "at"'}]
            expect: {rows: [{id: 1, cents: 100}]}
        semantic_models:
          - name: sales
            model: ref('orders')
            defaults: {agg_time_dimension: at}
            entities: [{name: sale, type: primary, expr: id}]
            dimensions: [{name: at, type: time, type_params: {time_granularity: day}}]
            measures: [{name: cents, agg: sum, create_metric: true}]
        metrics:
          - {name: total, label: T, type: simple, type_params: {measure: cents}, filter: "{{ Entity('sale') }} > 0"}
          - {name: share, label: S, type: ratio, type_params: {numerator: total, denominator: cents}}
          - {name: more, label: M, type: derived, type_params: {expr: total + 1, metrics: [{name: total}]}}
          - name: weekly
            label: W
            type: cumulative
            type_params: {measure: cents, cumulative_type_params: {window: 7 days}}
        saved_queries:
          - name: report
            query_params: {metrics: [share], group_by: ["Entity('sale')"], where: ["{{ Entity('sale') }} > 0"]}
            exports: [{name: out, config: {export_as: table}}]
    """,
}
COMMANDS = {
    "parse": 0,
    "build --exclude scores twice --event-time-start 2020-01-01 --event-time-end 2021-01-01": 1,
    "docs generate --exclude scores": 0,
    "source freshness": 1,
    "run-operation cents --args {x:\t1}": 0,
}


def keep_artifacts(project, folder):
    """Runs each command, and gives copies of what it wrote."""
    project.write(FILES)
    for line, code in COMMANDS.items():
        project.run(*line.split(" "), "--target-path", folder / project.engine / line.split()[0], code=code)
    return sorted((folder / project.engine).glob("*/*.json"))


def lock_packages(project):
    repo = Repository(project.root.parent / "repo")
    repo.commit(package_files("cloned") | package_files("inner", top="sub/"), tag="12")
    with Hub() as hub:
        hub.publish("acme/ranged", "1.0.0")
        hub.publish("acme/early", "1.0.0-rc1")
        hub.files["/t.tgz"] = archive(package_files("packed", top="top/"))
        listed = f"""
            packages:
              - {{package: acme/ranged, version: [">=1.0.0", "<2.0.0"]}}
              - {{package: acme/early, version: "{{{{ env_var('NOT_SET', '>0.1.0') }}}}", install_prerelease: true}}
              - {{git: "{repo.path}", revision: 12}}
              - {{git: "{repo.path}", subdirectory: sub, warn-unpinned: false}}
              - {{tarball: "{hub.url}/t.tgz", name: packed}}
              - local: ../nähe
        """
        project.write({"packages.yml": listed, **package_files("near", top="../nähe/")})
        project.run("deps", env={"DBT_PACKAGE_HUB_URL": hub.url})
    return yaml.safe_load(project.read("package-lock.yml"))["sha1_hash"]


def test_dbt_accepts_our_artifacts_and_lock_file(project, server, tmp_path):
    house = ServerProject(tmp_path / "house", server)
    try:
        artifacts = keep_artifacts(project, tmp_path / "kept") + keep_artifacts(house, tmp_path / "kept")
    finally:
        house.drop_databases()
    artifacts = [path for path in artifacts if path.stem != "column_lineage"]  # That one is not dbt's.
    assert {path.stem for path in artifacts} == {"manifest", "run_results", "catalog", "sources", "semantic_manifest"}
    manifest = json.loads((tmp_path / "kept/duckdb/build/manifest.json").read_text())
    assert all(manifest.values())
    kinds = {node["resource_type"] for node in manifest["nodes"].values()}
    assert kinds == {"model", "seed", "snapshot", "test", "analysis", "operation"}
    semantic = json.loads((tmp_path / "kept/duckdb/parse/semantic_manifest.json").read_text())
    assert [len(semantic[key]) for key in ("semantic_models", "metrics", "saved_queries")] == [1, 5, 1]
    (spine,) = semantic["project_configuration"]["time_spines"]
    assert spine["primary_column"] == {"name": "day", "time_granularity": "day"}
    our_hash = lock_packages(project)
    manifest["nodes"]["model.shop.orders"]["access"] = "secret"
    spoiled = tmp_path / "manifest.json"
    spoiled.write_text(json.dumps(manifest | {"macros": {}}))

    # A manifest takes long to check, and these two commands leave its nodes in each of their states.
    judged = [path for path in artifacts if path.stem != "manifest" or path.parent.name in ("parse", "build")]
    answer = subprocess.check_output(
        [ROOT / ".deps/dbt/bin/python", "-P", ROOT / "tests/support/dbt_judge.py", project.root, spoiled, *judged],
        env={**os.environ, "DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"},
    )
    verdicts = json.loads(answer)
    names = ["ranged", "early", "cloned", "inner", "packed", "near"]
    assert verdicts.pop(str(project.root)) == {"hash": our_hash, "locked": names}
    (fault,) = verdicts.pop(str(spoiled))
    assert "'secret' is not one of" in fault
    faults = sorted({f"{os.path.basename(path)} {line}" for path, lines in verdicts.items() for line in lines})
    assert not faults, "\n".join(faults)
