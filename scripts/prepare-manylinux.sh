#!/usr/bin/env bash
# Makes a folder with all that a build for glibc 2.28 needs. The preset `manylinux` and wheel_backend.py know its parts:
#   tools/   conda-forge's GCC, with the headers and libraries of that glibc
#   loaded/  conda-forge's builds of the libraries that are loaded on first use
#   linked/  the libraries that are linked, in Debian's versions, with which the tests run
set -euo pipefail

folder=$(realpath -m "${1:?Usage: $0 FOLDER}")
command -v micromamba >/dev/null || { echo "A manylinux wheel needs micromamba. Install it first." >&2; exit 1; }
"$(dirname "$0")/install-packages.sh" manylinux
rm -rf "$folder"
mkdir -p "$folder"/{linked/{lib,include},work/{lists/partial,sources}}

environment() { micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$folder/$1" "${@:2}"; }
environment tools gxx_linux-64=12.4.0 sysroot_linux-64=2.28
# Later builds of libcurl need ICU, and through it a libstdc++ that is too new. These libraries look for settings
# and modules under their prefix, so on a user's machine that must be a folder that only root can make.
environment loaded --relocate-prefix /opt/flowstone libcurl=8.19.0 libmicrohttpd=1.0.10

# A static library of C is bound to a glibc only when it is linked.
for name in archive crypto pcre2-8 utf8proc yaml z; do
  ln -s "$(gcc -print-file-name=lib$name.a)" "$folder/linked/lib/"
done
ln -s "/usr/include/$(gcc -print-multiarch)/curl" "$folder/linked/include/"

# Debian has only shared builds of the rest.
cd "$folder/work"
for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
  [[ ! -f $list ]] || sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" >"sources/$(basename "$list")"
done
apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/sources"
  -o "Dir::State::Lists=$PWD/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o APT::Sandbox::User=root)
"${apt[@]}" update
export CC=$folder/tools/bin/x86_64-conda-linux-gnu-gcc CXX=$folder/tools/bin/x86_64-conda-linux-gnu-g++
"${apt[@]}" source fmtlib mimalloc cctz >/dev/null
compile() {
  cmake -S "$1"-*/ -B "build/$1" -G Ninja -Wno-dev -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
    -DCMAKE_INSTALL_PREFIX="$folder/linked" -DCMAKE_INSTALL_LIBDIR=lib "${@:2}" >/dev/null
  cmake --build "build/$1" --target install >/dev/null
}
compile fmtlib -DFMT_TEST=OFF -DFMT_DOC=OFF
compile mimalloc -DMI_BUILD_TESTS=OFF -DMI_BUILD_OBJECT=OFF -DMI_BUILD_STATIC=OFF -DMI_INSTALL_TOPLEVEL=ON
# Debian's patches leave cctz's own build no way to make a static library.
"$CXX" -O2 -fPIC -c cctz-*/src/{civil_time_detail,zone_info_source,time_zone_{fixed,format,if,impl,info,libc,lookup,posix}}.cc \
  -I cctz-*/include
ar rcs "$folder/linked/lib/libcctz.a" ./*.o
# The libraries' headers are read from /usr/include, where libstdc++ also finds this hint of glibc 2.32. Zero means that
# the process may have threads, which is always safe.
echo 'char __libc_single_threaded = 0;' | "$CC" -fvisibility=hidden -x c -c - -o "$folder/linked/lib/threaded.o"
rm -rf "$folder/work"
