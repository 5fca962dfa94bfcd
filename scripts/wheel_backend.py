"""The build backend of pyproject.toml: packs the executable, and all that it loads, into a wheel.

FLOWSTONE_BUILD names a folder whose executable is packed as it is. Without it, `make` brings build/ up to date.
"""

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
# These are opened on first use, so the executable does not list them.
LOADED_LATER = ["libcurl.so.4", "libmicrohttpd.so.12"]
# What the manylinux tags let a wheel take from the system: glibc, and GCC's run-time libraries.
OF_THE_SYSTEM = {"libc.so.6", "libm.so.6", "libresolv.so.2", "libstdc++.so.6", "libgcc_s.so.1"}
# Debian's packages whose code is inside the executable, or whose data is in the wheel.
OTHER_PACKAGES = (
    "libssl-dev libpcre2-dev libutf8proc-dev libyaml-dev libarchive-dev zlib1g-dev rapidjson-dev libxxhash-dev tzdata "
    "ca-certificates"
)
COMPLETIONS = {
    "bash": "bash-completion/completions/flowstone",
    "zsh": "zsh/site-functions/_flowstone",
    "fish": "fish/vendor_completions.d/flowstone.fish",
}


class UnsupportedOperation(Exception):
    """Tells pip and its like to build the wheel straight from the checkout."""


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def copy(source: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)


def needed_libraries(executable: Path) -> dict[str, Path]:
    """By the name under which each is loaded."""
    found = {name: Path(output("g++", f"-print-file-name={name}").strip()) for name in LOADED_LATER}
    for line in output("ldd", executable, *found.values()).splitlines():
        name, arrow, place = line.strip().partition(" => ")
        if arrow and name not in OF_THE_SYSTEM:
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


def add_licences(folder: Path, build: Path, libraries: Iterable[str]) -> None:
    copy(ROOT / "LICENSE", folder / "LICENSE")
    copy(ROOT / ".deps/libduckdb.LICENSE", folder / "duckdb.txt")
    copy(build / "generated/site/licences.txt", folder / "docs-site.txt")
    owners = output("dpkg-query", "--search", *(f"*/{name}" for name in libraries))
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


def add_metadata(folder: Path, version: str) -> None:
    write(folder / "entry_points.txt", "[sqlfluff]\nflowstone = flowstone.templater\n")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    write(
        folder / "METADATA",
        f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {version}\nSummary: {project['description']}\n"
        f"License: {project['license']['text']}\nDescription-Content-Type: text/markdown\n\n"
        + (ROOT / project["readme"]).read_text(encoding="utf-8"),
    )
    # The libraries are this machine's, so its glibc is the oldest that is known to do.
    tag = f"py3-none-manylinux_{platform.libc_ver()[1].replace('.', '_')}_{platform.machine()}"
    write(folder / "WHEEL", f"Wheel-Version: 1.0\nGenerator: flowstone\nRoot-Is-Purelib: false\nTag: {tag}\n")


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    if "FLOWSTONE_BUILD" not in os.environ:
        subprocess.run(["make", "all"], cwd=ROOT, check=True)
    build = ROOT / os.environ.get("FLOWSTONE_BUILD", "build")
    executable = build / "flowstone"
    version = output(executable, "--version").split()[1]
    libraries = needed_libraries(executable)
    with tempfile.TemporaryDirectory() as work:
        data, info = (Path(work, "tree", f"flowstone-{version}.{part}") for part in ("data", "dist-info"))
        copy(executable, data / "scripts/flowstone")
        add_libraries(data / "data/lib/flowstone", libraries)
        for shell, path in COMPLETIONS.items():
            write(data / "data/share" / path, output(executable, "completions", shell))
        shutil.copytree(ROOT / "python/flowstone", data.parent / "flowstone", ignore=shutil.ignore_patterns("__py*__"))
        add_licences(info / "licenses", build, libraries)
        add_metadata(info, version)
        output(sys.executable, "-m", "wheel", "pack", "--dest-dir", work, data.parent)
        [wheel] = Path(work).glob("*.whl")
        copy(wheel, Path(wheel_directory, wheel.name))
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("Flowstone has no source distribution. Install the checkout, or its git URL.")
