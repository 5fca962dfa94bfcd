"""The build backend of pyproject.toml: packs the executable, and all that it loads, into a wheel.

FLOWSTONE_BUILD names a folder whose executable is packed as it is. Without it, `make` brings build/ up to date. A
wheel of build/manylinux has the libraries that prepare-manylinux.sh made, and any other has this machine's.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).parents[1]
MANYLINUX = ROOT / ".deps/manylinux"
# These are opened on first use, so the executable does not list them.
LOADED_LATER = ["libcurl.so.4", "libmicrohttpd.so.12"]
# What the manylinux tags let a wheel take from the system: glibc, and GCC's run-time libraries.
OF_THE_SYSTEM = {"libc", "libm", "libdl", "libpthread", "libresolv", "librt", "libstdc++", "libgcc_s"}
# Debian's packages whose code is inside the executable, or whose data is in the wheel.
OTHER_PACKAGES = (
    "libssl-dev libpcre2-dev libutf8proc-dev libyaml-dev libarchive-dev zlib1g-dev rapidjson-dev libxxhash-dev tzdata "
    "ca-certificates libfmt-dev libcctz-dev libmimalloc-dev"
)
COMPLETIONS = {
    "bash": "bash-completion/completions/flowstone",
    "zsh": "zsh/site-functions/_flowstone",
    "fish": "fish/vendor_completions.d/flowstone.fish",
}


class UnsupportedOperation(Exception):
    """Tells pip and its like to build the wheel straight from the checkout."""


def output(*command: str | Path, **env: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | env).stdout


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def copy(source: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)


def needed_libraries(executable: Path, portable: bool) -> dict[str, Path]:
    """By the name under which each is loaded."""
    if portable:
        found = {name: MANYLINUX / "loaded/lib" / name for name in LOADED_LATER}
    else:
        found = {name: Path(output("g++", f"-print-file-name={name}").strip()) for name in LOADED_LATER}
    linked = str(MANYLINUX / "linked/lib") if portable else ""
    for line in output("ldd", executable, *found.values(), LD_LIBRARY_PATH=linked).splitlines():
        name, arrow, place = line.strip().partition(" => ")
        if arrow and name.partition(".so")[0] not in OF_THE_SYSTEM:
            found[name] = Path(place.rpartition(" (")[0])
    return found


def add_libraries(folder: Path, libraries: dict[str, Path]) -> None:
    """The executable's RPATH and src/base/bundle.cc know this folder."""
    for name, source in {**libraries, "libduckdb.so": ROOT / ".deps/libduckdb.so"}.items():
        copy(source, folder / name)
    others = shutil.ignore_patterns("posix", "right", "localtime")
    shutil.copytree("/usr/share/zoneinfo", folder / "zoneinfo", ignore=others)
    # Mozilla's list, without the authorities that this machine's owner has added.
    authorities = sorted(Path("/usr/share/ca-certificates/mozilla").iterdir())
    write(folder / "ca-certificates.crt", "\n".join(path.read_text(encoding="utf-8") for path in authorities))


def add_conda_licences(folder: Path, libraries: Iterable[str]) -> None:
    """Of the packages that own those libraries, and of the C++ library, which is inside the executable."""
    shutil.copytree(MANYLINUX / "tools/share/licenses/libstdc++", folder / "libstdc++")
    names = []
    for record in MANYLINUX.glob("loaded/conda-meta/*.json"):
        package = json.loads(record.read_bytes())
        if set(libraries) & {Path(file).name for file in package["files"]}:
            shutil.copytree(Path(package["extracted_package_dir"], "info/licenses"), folder / package["name"])
            names.append(f"{record.stem}: {package['license']}\n")
    write(
        folder / "README",
        "Each package's recipe names its source, at github.com/conda-forge.\n\n" + "".join(sorted(names)),
    )


def add_licences(folder: Path, build: Path, libraries: Iterable[str], portable: bool) -> None:
    copy(ROOT / "LICENSE", folder / "LICENSE")
    copy(ROOT / ".deps/libduckdb.LICENSE", folder / "duckdb.txt")
    copy(build / "generated/site/licences.txt", folder / "docs-site.txt")
    if portable:
        add_conda_licences(folder / "conda-forge", libraries)
    owners = "" if portable else output("dpkg-query", "--search", *(f"*/{name}" for name in libraries))
    packages = sorted({line.partition(":")[0] for line in owners.splitlines()} | set(OTHER_PACKAGES.split()))
    for package in packages:
        copy(Path("/usr/share/doc", package, "copyright"), folder / f"debian/{package}.txt")
    shutil.copytree("/usr/share/common-licenses", folder / "debian/common-licenses")
    sources = output(
        "dpkg-query", "--show", "--showformat=${Package}: ${source:Package}=${source:Version}\n", *packages
    )
    write(
        folder / "debian/README", f"Each is unchanged. `apt-get source NAME=VERSION` fetches its source.\n\n{sources}"
    )


def add_metadata(folder: Path, version: str, glibc: str) -> None:
    write(folder / "entry_points.txt", "[sqlfluff]\nflowstone = flowstone.templater\n")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    write(
        folder / "METADATA",
        f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {version}\nSummary: {project['description']}\n"
        f"License: {project['license']['text']}\nDescription-Content-Type: text/markdown\n\n"
        + (ROOT / project["readme"]).read_text(encoding="utf-8"),
    )
    tag = f"py3-none-manylinux_{glibc.replace('.', '_')}_{platform.machine()}"
    write(folder / "WHEEL", f"Wheel-Version: 1.0\nGenerator: flowstone\nRoot-Is-Purelib: false\nTag: {tag}\n")


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    if "FLOWSTONE_BUILD" not in os.environ:
        subprocess.run(["make", "all"], cwd=ROOT, check=True)
    build = ROOT / os.environ.get("FLOWSTONE_BUILD", "build")
    executable = build / "flowstone"
    version = output(executable, "--version").split()[1]
    portable = build.name == "manylinux"
    libraries = needed_libraries(executable, portable)
    with tempfile.TemporaryDirectory() as work:
        data, info = (Path(work, "tree", f"flowstone-{version}.{part}") for part in ("data", "dist-info"))
        # Not among the scripts: here its libraries lie as they will when installed, which auditwheel needs.
        copy(executable, data / "data/bin/flowstone")
        add_libraries(data / "data/lib/flowstone", libraries)
        if portable:
            # conda-forge's compiler adds its own folder to the search path of all that it links.
            for path, folder in {
                "data/bin/flowstone": "../lib/flowstone",
                "data/lib/flowstone/libmimalloc.so.2": ".",
            }.items():
                output("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{folder}", data / path)
        for shell, path in COMPLETIONS.items():
            write(data / "data/share" / path, output(executable, "completions", shell))
        shutil.copytree(ROOT / "python/flowstone", data.parent / "flowstone", ignore=shutil.ignore_patterns("__py*__"))
        add_licences(info / "licenses", build, libraries, portable)
        # With this machine's libraries, its glibc is the oldest that is known to do.
        add_metadata(info, version, "2.28" if portable else platform.libc_ver()[1])
        output(sys.executable, "-m", "wheel", "pack", "--dest-dir", work, data.parent)
        [wheel] = Path(work).glob("*.whl")
        copy(wheel, Path(wheel_directory, wheel.name))
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("Flowstone has no source distribution. Install the checkout, or its git URL.")
