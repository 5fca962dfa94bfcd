#!/usr/bin/env bash
# Runs clang-tidy on each file, unless it has passed before, in any checkout, with the same text, headers and settings.
# The flags are given here because the build's own name GCC's precompiled header, which clang cannot read.
set -euo pipefail

flags=(-std=c++20 -Isrc -Itests/unit -DNDEBUG '-DFLOWSTONE_VERSION=""')
stamps=${XDG_CACHE_HOME:-$HOME/.cache}/flowstone/tidy
mkdir -p "$stamps"
status=0
for file in "$@"; do
  read -r -d '' -a inputs < <(c++ "${flags[@]}" -MM -MG -MT '' "$file" | tr -d ':\\') || true
  stamp=$stamps/$({ clang-tidy --version; cat .clang-tidy "${inputs[@]}"; } | sha256sum | cut -d ' ' -f 1)
  [[ -e $stamp ]] && continue
  if clang-tidy --quiet "$file" -- "${flags[@]}" -fno-caret-diagnostics; then
    touch "$stamp"
  else
    status=1
  fi
done
exit $status
