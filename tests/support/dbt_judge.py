"""Run by the Python that has dbt. Takes files as arguments, and prints what dbt finds wrong with each, as JSON.

An artifact is checked against dbt's schema for it. For a folder, the answer is dbt's hash of its packages.yml and its
reading of package-lock.yml.
"""

import functools
import json
import sys
from pathlib import Path

import jsonschema
from dbt.artifacts.schemas.catalog import CatalogArtifact
from dbt.artifacts.schemas.freshness import FreshnessExecutionResultArtifact
from dbt.artifacts.schemas.manifest import WritableManifest
from dbt.artifacts.schemas.run import RunResultsArtifact
from dbt.config.project import load_yml_dict, package_config_from_data
from dbt.config.renderer import PackageRenderer
from dbt.task.deps import _create_sha1_hash
from dbt_common.context import set_invocation_context
from metricflow_semantic_interfaces.implementations.semantic_manifest import PydanticSemanticManifest

CLASSES = {
    "manifest": WritableManifest,
    "run_results": RunResultsArtifact,
    "catalog": CatalogArtifact,
    "sources": FreshnessExecutionResultArtifact,
}


@functools.cache
def validator(kind):
    return jsonschema.Draft202012Validator(CLASSES[kind].json_schema())


def causes(error):
    """Of a choice between schemas, those of the one that came nearest."""
    if not error.context:
        return [f"{error.json_path}: {error.message[:300]}"]
    branches = {}
    for part in error.context:
        branches.setdefault(part.relative_schema_path[0], []).extend(causes(part))
    return min(branches.values(), key=lambda found: (any("resource_type" in line for line in found), len(found)))


def read_packages(path):
    raw = load_yml_dict(str(path))
    return package_config_from_data(PackageRenderer({}).render_data(raw), raw).packages


def judge(path):
    if path.is_dir():
        locked = [package.name for package in read_packages(path / "package-lock.yml")]
        return {"hash": _create_sha1_hash(read_packages(path / "packages.yml")), "locked": locked}
    artifact = json.loads(path.read_text(encoding="utf-8"))
    if path.stem == "semantic_manifest":
        PydanticSemanticManifest.parse_obj(artifact)
        return []
    return [line for error in validator(path.stem).iter_errors(artifact) for line in causes(error)]


if __name__ == "__main__":
    set_invocation_context({})
    print(json.dumps({name: judge(Path(name)) for name in sys.argv[1:]}))
