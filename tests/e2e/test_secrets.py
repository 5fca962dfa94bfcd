"""Credentials reach no message or artifact, and hiding them breaks no artifact."""

import json
import shutil

import pytest

PASSWORD = "Tr0ub4dor"
DICTIONARY = "materialized='dictionary', fields=[('id', 'UInt64')], primary_key='id', layout='hashed()', lifetime='0'"


def written(project):
    files = [path for folder in ("target", "logs") for path in (project.root / folder).rglob("*") if path.is_file()]
    return "".join(path.read_text() for path in files)


@pytest.mark.parametrize(
    "lines",
    [
        "password: $: horse",
        "password: *$",
        "password: !$",
        "password: !!int $",
        "password: @$",
        "password: '$",
        'password: "$\\q"',
        "password:$",
        "password $\n      port: 1",
        "  password:$",
        "  password: $",
        "\tpassword: $",
        "password: a\n        $: b",
        "password: \"{{ env_var('PW', '$' }}\"",
        "password: \"{{ env_var('PW', 'a' $) }}\"",
        'password: "{{ env_var($) }}"',
        'client_cert_key: "a{% $ %}"',
        "secrets: [{type: s3, secret: '{{ $ $ }}'}]",
        "secrets: [{type: s3, secret: $]",
        "<<: {password: $, threads: many}",
        "<<: {port: 1, password:$}",
        "custom_settings: {s3_secret:$}",
    ],
)
def test_an_error_in_a_profile_shows_no_password(project, lines):
    head = "shop:\n  target: dev\n  outputs:\n    dev:\n      type: clickhouse\n      host: 127.0.0.1\n      "
    project.write({"profiles.yml": (head + lines.replace("$", PASSWORD) + "\n").encode()})
    out = project.run("parse", code=2).out + project.run("debug", code=1).out
    assert "profiles.yml:" in out
    assert PASSWORD not in out + written(project)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("packages.yml", "packages:\n  - git: https://me:$@example.invalid/a.git: b"),
        ("packages.yml", "packages:\n  - {tarball: 'https://example.invalid/a?sig=$', name: [}"),
        ("packages.yml", "packages: https://$@example.invalid/a.git"),
        ("packages.yml", "packages:\n  - git: https://$@example.invalid/a.git"),
        ("models/d.yml", "models:\n  - name: d\n    config:\n      connection_overrides:\n        password: *$"),
        ("models/d.sql", "{{ config(connection_overrides={'password': '$'} oops) }}"),
    ],
)
def test_an_error_in_another_file_shows_no_credential(project, file, text):
    project.write({file: text.replace("$", PASSWORD)})
    out = project.run("parse", code=2).out
    assert file in out
    assert PASSWORD not in out + written(project)


@pytest.mark.parametrize(
    ("expression", "password"),
    [
        (repr(PASSWORD), PASSWORD),
        ("env_var('PW')", PASSWORD),
        ("var('pw')", PASSWORD),
        ("80417", "80417"),
        (None, PASSWORD),
    ],
)
def test_a_dictionarys_password_reaches_the_server_alone(server_project, expression, password):
    overrides = f", connection_overrides={{'user': 'reader', 'password': {expression}}}" if expression else ""
    server_project.write({"models/d.sql": "{{ config(" + DICTIONARY + overrides + ") }} select 1 as id"})
    if not expression:
        config = {"connection_overrides": {"user": "reader", "password": password}}
        server_project.write({"models/d.yml": json.dumps({"models": [{"name": "d", "config": config}]})})
    out = ""
    for command in ("docs generate", "ls --output json", "run --debug --log-format json"):
        out += server_project.run(
            *command.split(), "--vars", f"pw: {password}" if "var('pw" in overrides else "{}", env={"PW": password}
        ).out
    assert f'"{password}"' not in out + written(server_project)
    assert PASSWORD not in out + written(server_project)
    node = server_project.manifest()["nodes"]["model.shop.d"]
    assert node["config"]["connection_overrides"] == {"user": "reader", "password": "*****"}
    assert password not in node["raw_code"] + str(node["unrendered_config"])


def test_a_password_that_is_the_projects_name_is_hidden_and_its_change_is_seen(project):
    def write(password):
        project.write({"models/d.sql": "{{ config(connection_overrides={'password': '" + password + "'}) }} select 1"})

    def modified():
        return project.run("ls", "-q", "-s", "state:modified", "--state", "old").out.split()

    write("shop")
    project.run("parse", "--target-path", "old")
    assert "'shop'" not in json.loads(project.read("old/manifest.json"))["nodes"]["model.shop.d"]["raw_code"]
    assert modified() == []
    write("other")
    assert modified() == ["shop.d"]


@pytest.mark.parametrize(
    "secret", ["shop", "a", "1", "e", "model", "main", "dev", "error", "run", "default", "sql", "table"]
)
def test_a_secret_that_is_a_common_word_leaves_the_artifacts_usable(project, secret):
    def run(*args, code=0):
        return project.run(*args, code=code, env={"DBT_ENV_SECRET_WORD": secret}).out

    project.write(
        {
            "models/a1.sql": "{{ config(materialized='table') }} select 1 as id",
            "models/b.sql": "select * from {{ ref('a1') }}, late",
        }
    )
    run("run", code=1)
    assert [(row["unique_id"], row["status"]) for row in project.results()["results"]] == [
        ("model.shop.a1", "success"),
        ("model.shop.b", "error"),
    ]
    manifest = project.manifest()
    node = manifest["nodes"]["model.shop.a1"]
    assert (node["original_file_path"], node["relation_name"]) == ("models/a1.sql", '"dev"."main"."a1"')
    assert node["config"]["materialized"] == "table"
    assert manifest["parent_map"]["model.shop.b"] == manifest["nodes"]["model.shop.b"]["depends_on"]["nodes"]
    assert manifest["parent_map"]["model.shop.b"] == ["model.shop.a1"]
    assert (project.root / node["compiled_path"]).is_file()

    shutil.copytree(project.root / "target", project.root / "old")
    project.replace_table("late", "n integer", [(2,)])
    run("retry")
    assert project.rows("b") == [(1, 2)]
    assert run("ls", "-q", "-s", "state:unmodified", "--state", "old").split() == ["shop.a1", "shop.b"]
    assert json.loads(run("ls", "-q", "-s", "b", "--output", "json"))["unique_id"] == "model.shop.b"
    assert json.loads(run("show", "-q", "-s", "b", "--output", "json")) == {"node": "b", "show": [{"id": 1, "n": 2}]}


def test_a_secret_is_hidden_under_a_key_that_is_named_like_an_id(project):
    project.write(
        {
            "models/m.sql": "{{ config(path=var('name'), meta={'id': var('name')}) }} select '{{ var('name') }}' as id",
            "macros/m.sql": "{% macro greet(name) %}{{ print(name) }}{% endmacro %}",
        }
    )
    commands = ["docs generate", "ls --output json", "show -s m --output json --log-format json", "compile -s m"]
    for command in [*commands, f"run-operation greet --args {json.dumps({'name': PASSWORD}, separators=(',', ':'))}"]:
        out = project.run(*command.split(), "--vars", f"name: {PASSWORD}", env={"DBT_ENV_SECRET_KEY": PASSWORD}).out
        assert PASSWORD not in out + written(project), command


@pytest.mark.parametrize("path", ["missing/a.db?token=$&b=1", "missing/a host=db password='$ 2'"])
def test_a_database_that_does_not_open_shows_no_password(project, path):
    for keys in ({"path": path}, {"attach": [{"path": path, "alias": "a"}]}):
        project.profile(**json.loads(json.dumps(keys).replace("$", PASSWORD)))
        out = project.run("debug", code=1).out
        assert "Cannot open file" in out
        assert PASSWORD not in out + written(project)


@pytest.mark.parametrize(
    "overrides",
    [
        "{'PASSWORD': '$'}",
        "{'password': '$' if target.name == 'prod' else ''}",
        "{'password': 'other' if target.name not in ('prod', 'ci') else '$', 'user': 'reader'}",
        "dict(password=env_var('PW', '$'), user='reader')",
        "{'password': {'prod': '$'}.get(target.name)}",
        "login()",
    ],
)
def test_a_password_that_this_target_does_not_use_is_hidden_too(project, overrides):
    login = "{% macro login() %}{{ return({'password': env_var('PW', '$')}) }}{% endmacro %}"
    model = "{{ config(connection_overrides=" + overrides + ") }} select 'prod ci PW reader' as kept"
    project.write({"models/d.sql": model.replace("$", PASSWORD)})
    if overrides == "login()":
        project.write({"macros/login.sql": login.replace("$", PASSWORD)})
    project.run("compile", env={"PW": "another"})
    assert PASSWORD not in written(project)
    assert "'prod ci PW reader'" in project.manifest()["nodes"]["model.shop.d"]["compiled_code"]
