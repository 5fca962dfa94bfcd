"""Writes incremental models, and reads what `flowstone check` says of them."""

import re


def only_new(condition="ts > (select max(ts) from {{ this }})"):
    return f"{{% if is_incremental() %}} where {condition} {{% endif %}}"


def write(project, models):
    source = "sources: [{name: app, schema: '{{ target.schema }}', tables: [{name: raw, config: {event_time: ts}}]}]"
    project.write(
        {"models/sources.yml": source, "models/passing.sql": "{{ config(materialized='ephemeral') }} select * from raw"}
    )
    for name, (query, config, *_) in models.items():
        settings = "".join(f", {key}={value!r}" for key, value in config.items())
        project.write({f"models/{name}.sql": f"{{{{ config(materialized='incremental'{settings}) }}}}\n{query}"})


def findings(out):
    return sorted(
        (name, rule) for rule, name in re.findall(r"([a-z-]+) in model (\w+) \(models/\2\.sql\)\n.+\n +Fix: ", out)
    )
