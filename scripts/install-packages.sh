#!/usr/bin/env bash
# Installs the Debian packages of one group that are missing.
set -euo pipefail

case "${1:-}" in
  build)
    packages=(g++ cmake ninja-build ccache mold tzdata libfmt-dev libssl-dev libyaml-dev rapidjson-dev libpcre2-dev
      libutf8proc-dev libcctz-dev libmimalloc-dev libcurl4-openssl-dev libarchive-dev zlib1g-dev
      libxxhash-dev libmicrohttpd-dev esbuild libgtest-dev librapidcheck-dev) ;;
  lint) packages=(clang-format clang-tidy) ;;
  python) packages=(python3 python3-venv ca-certificates openssl git openssh-client) ;;
  browser) packages=(chromium fonts-dejavu-core) ;;
  shells) packages=(zsh fish) ;;
  zookeeper) packages=(zookeeper) ;;
  maven) packages=(maven) ;;
  time) packages=(time) ;;
  npm) packages=(npm ca-certificates) ;;
  manylinux) packages=(dpkg-dev patchelf) ;;
  debootstrap) packages=(debootstrap) ;;
  *) echo "Usage: $0 build|lint|python|browser|shells|zookeeper|maven|time|npm|manylinux|debootstrap" >&2; exit 2 ;;
esac

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian, so nothing is installed. The equivalents of these are needed: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
