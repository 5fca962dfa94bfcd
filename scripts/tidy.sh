#!/usr/bin/env bash
# Runs clang-tidy on each file, unless it has passed before with the same text, headers and settings.
set -euo pipefail

mkdir -p build/tidy
status=0
for file in "$@"; do
  read -r -d '' -a inputs < <(c++ -std=c++20 -MM -MG -MT '' -Isrc -Itests/unit "$file" | tr -d ':\\') || true
  stamp=build/tidy/$({ clang-tidy --version; cat .clang-tidy "${inputs[@]}"; } | sha256sum | cut -d ' ' -f 1)
  [[ -e $stamp ]] && continue
  if clang-tidy -p build --quiet --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics "$file"; then
    touch "$stamp"
  else
    status=1
  fi
done
exit $status
