# Sourced by the demos, with the program and an example's name. Moves into a scratch copy of that example.
flowstone=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "${BASH_SOURCE[0]}")/$2/." "$work"
cd "$work"
rm -rf ./*.duckdb ./*.chdb

step() {
  printf '\n=== %s\n$ flowstone %s\n' "$1" "${*:2}"
  "$flowstone" "${@:2}" --project-dir . --profiles-dir .
}
