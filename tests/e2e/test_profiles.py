"""Finding and reading profiles.yml."""


def profiles(schema, name="shop"):
    return f"{name}: {{target: dev, outputs: {{dev: {{type: duckdb, path: dev.duckdb, schema: {schema}}}}}}}"


def model(project, *args, **options):
    project.write({"models/m.sql": "{{ config(meta={'threads': target.threads, 'target': target.name}) }} select 1"})
    project.run("parse", *args, **options)
    return project.manifest()["nodes"]["model.shop.m"]


def test_search_order_is_flag_variable_working_folder_home(project):
    project.write({f"{folder}/profiles.yml": profiles(folder) for folder in ("flag", "variable")})
    project.write({"profiles.yml": profiles("working"), "../.dbt/profiles.yml": profiles("home")})
    variable = {"DBT_PROFILES_DIR": "variable"}
    assert model(project, "--profiles-dir", "flag", env=variable)["schema"] == "flag"
    assert model(project, env=variable)["schema"] == "variable"
    assert model(project)["schema"] == "working"
    (project.root / "profiles.yml").unlink()
    assert model(project)["schema"] == "home"


def test_only_the_chosen_target_is_rendered(project):
    project.write(
        {
            "profiles.yml": """
            shop:
              target: "{{ env_var('STAGE', 'dev') }}"
              outputs:
                dev: &dev
                  type: duckdb
                  path: dev.duckdb
                  threads: "{{ env_var('THREADS', '3') | as_number }}"
                prod:
                  <<: *dev
                  schema: "{{ env_var('PROD_SCHEMA') }}"
            """
        }
    )
    assert model(project)["meta"] == {"threads": 3, "target": "dev"}
    assert model(project, "--threads", "5")["meta"]["threads"] == 5
    assert model(project, env={"STAGE": "prod", "PROD_SCHEMA": "live"})["schema"] == "live"
    out = project.run("parse", "--target", "prod", code=2).out
    assert "PROD_SCHEMA" in out
    assert "profiles.yml:11" in out


def test_an_env_file_gives_what_the_environment_lacks(project):
    project.profile(schema="{{ env_var('A') }}_{{ env_var('B') }}_{{ env_var('C') }}")
    project.write({".env": "# note\nexport A=one # note\nB='two'\nC=\"${A}${NONE:-x}\"\n"})
    assert model(project)["schema"] == "one_two_onex"
    assert model(project, env={"B": "shell"})["schema"] == "one_shell_onex"


def test_secrets_are_for_the_profile_alone(project):
    secret = {"DBT_ENV_SECRET_KEY": "hunter2"}
    project.profile(threads="{{ env_var('DBT_ENV_SECRET_KEY') }}")
    out = project.run("parse", code=2, env=secret).out
    assert "*****" in out
    assert "hunter2" not in out
    project.profile()
    project.write({"models/s.yml": "sources: [{name: a, schema: \"{{ env_var('DBT_ENV_SECRET_KEY') }}\"}]"})
    assert "allowed only in profiles.yml" in project.run("parse", code=2, env=secret).out


def test_a_misspelt_target_or_profile_gets_the_near_name(project):
    assert "Did you mean 'dev'?" in project.run("parse", "--target", "dve", code=2).out
    project.write({"dbt_project.yml": "name: shop\nprofile: shpo\n"})
    out = project.run("parse", code=2).out
    assert "Did you mean 'shop'?" in out
    assert "dbt_project.yml:2" in out
    project.run("parse", "--profile", "shop")


def test_a_missing_or_empty_file_is_named(project):
    project.write({"profiles.yml": ""})
    assert "is empty" in project.run("parse", code=2).out
    (project.root / "profiles.yml").unlink()
    assert "--profiles-dir" in project.run("parse", code=2).out
