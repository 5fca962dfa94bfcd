#!/usr/bin/env bash
# Takes libduckdb.so, with json, parquet and icu built in, from DuckDB's own npm package.
set -euo pipefail

package=@duckdb/node-bindings-linux-x64@2.0.0-r.1
sha256=1f425596ada498cf1703d98768ba833d79254394c3581e5022b270ec7c2dee07
destination=$1

command -v npm >/dev/null || "$(dirname "$0")/install-packages.sh" npm
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
(cd "$work" && npm pack --silent "$package" && tar -xzf ./*.tgz package/libduckdb.so)
echo "$sha256  $work/package/libduckdb.so" | sha256sum --check --quiet
install -D -m 644 "$work/package/libduckdb.so" "$destination"
