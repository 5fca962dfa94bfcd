#!/usr/bin/env bash
# Takes an engine's library from its makers' own npm package. DuckDB's has json, parquet and icu built in.
set -euo pipefail

destination=${1:-}
file=$(basename "$destination")
licence=
case "$file" in
  libduckdb.so)
    licence=${destination%.so}.LICENSE # For the wheel.
    package=@duckdb/node-bindings-linux-x64@2.0.0-r.1
    sha256=1f425596ada498cf1703d98768ba833d79254394c3581e5022b270ec7c2dee07 ;;
  libchdb.so)
    package=@chdb/lib-linux-x64-gnu@26.7.3-stable.1
    sha256=36ad4e999882821ef13cf2d0f52c93f48e6ee1b4498b35a201c23ce4b8d15bf5 ;;
  *) echo "Usage: $0 FOLDER/libduckdb.so|FOLDER/libchdb.so" >&2; exit 2 ;;
esac

is_right() { echo "$sha256  $1" | sha256sum --check --quiet; }

if [[ -e ${licence:-$destination} ]] && is_right "$destination" &>/dev/null; then
  touch "$destination"
  exit 0
fi

command -v npm >/dev/null || "$(dirname "$0")/install-packages.sh" npm
mkdir -p "$(dirname "$destination")"
work=$(mktemp -d "$destination.XXXXXX")
trap 'rm -rf "$work"' EXIT
(cd "$work" && npm pack --silent "$package" && tar -xmzf ./*.tgz "package/$file")
is_right "$work/package/$file"
[[ -z $licence ]] || tar -xzOf "$work"/*.tgz package/LICENSE >"$licence"
mv "$work/package/$file" "$destination"
