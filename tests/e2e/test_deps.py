"""`deps`, against a hub on loopback and local repositories."""

import gzip
import re
import tarfile

import pytest
from support.hub import Hub, Repository, Shop, archive, entry, from_hub, package_files

SECRET = "hunter2-token"


@pytest.fixture
def shop(project):
    (project.root / "profiles.yml").unlink()
    with Hub() as hub:
        yield Shop(project, hub)


@pytest.mark.parametrize(
    ("listed", "flags", "chosen"),
    [
        (from_hub("lib", "1.2.0"), [], "1.2.0"),
        (from_hub("lib", [">=1.0.0", "<2.0.0"]), [], "1.10.0"),
        (from_hub("lib", [">1.2.0", "<=1.9.0"]), [], "1.9.0"),
        (from_hub("lib", ">=1.0.0"), [], "1.10.0"),
        (from_hub("lib", ">=1.0.0"), ["--no-version-check"], "3.0.0"),
        (from_hub("lib", ">=1.0.0", install_prerelease=True), [], "2.0.0-rc.10"),
        (from_hub("lib", "<2.0.0", install_prerelease=True), [], "1.10.0"),
        (from_hub("lib", "2.0.0-rc.9"), [], "2.0.0-rc.9"),
    ],
)
def test_the_newest_version_that_fits_is_installed(shop, listed, flags, chosen):
    shop.hub.publish("acme/lib", "1.10.0", "1.2.0", "2.0.0-rc.10", "2.0.0-rc.9", "1.9.0", dbt=[">=1.0.0", "<2.0.0"])
    shop.hub.publish("acme/lib", "3.0.0", dbt=">=2.0.0")
    shop.list(listed)
    assert f"Installed from version {chosen}" in shop.deps(*flags)
    assert shop.installed() == {"lib": chosen}


def test_the_lock_holds_versions_until_the_list_changes_or_an_upgrade(shop):
    shop.hub.publish("acme/lib", "1.0.0", needs={"acme/base": [">=0.1.0", "<0.3.0"]})
    shop.hub.publish("acme/base", "0.1.0", "0.2.0", "0.3.0", needs={"acme/lib": ">=1.0.0"})
    shop.list(from_hub("lib", ">=1.0.0"))
    shop.deps("--lock")
    assert not shop.home.exists()
    assert shop.locked() == [from_hub("lib", "1.0.0") | {"name": "lib"}, from_hub("base", "0.2.0") | {"name": "base"}]

    shop.project.profile()
    out = shop.project.run("parse", code=2).out
    assert "dbt expects 2 package(s) based on packages specified in packages.yml, but found only 0 package(s)" in out
    assert "Following packages were not found: lib, base." in out and 'Run "flowstone deps"' in out

    shop.hub.publish("acme/lib", "1.1.0")
    assert "Updates available for packages: ['acme/lib', 'acme/base']" in shop.deps()
    assert shop.installed() == {"lib": "1.0.0", "base": "0.2.0"}
    assert "v0.2.0" in shop.project.run("compile", "--inline", "v{{ base.version() }}").out
    assert "Up to date!" in shop.deps("--upgrade")
    assert shop.installed() == {"lib": "1.1.0"}
    shop.list(from_hub("lib", "1.0.0"), from_hub("base", "<0.2.0"))
    shop.deps()
    assert shop.installed() == {"lib": "1.0.0", "base": "0.1.0"}
    shop.list()
    assert "No packages were found" in shop.deps()
    assert (shop.installed(), shop.locked()) == ({}, [])


def test_a_renamed_package_warns_and_downloads_are_redirected_and_retried(shop):
    shop.hub.publish("acme/lib", "1.0.0")
    shop.hub.listing("acme/lib")["redirectnamespace"] = "newco"
    shop.hub.files["/moved"] = [503, shop.hub.files["/tar/acme/lib/1.0.0"]]
    shop.hub.files["/tar/acme/lib/1.0.0"] = "/moved"
    shop.list(from_hub("lib", "1.0.0"), file="dependencies.yml")
    assert "The `acme/lib` package is deprecated in favor of `newco/lib`" in shop.deps()
    assert shop.installed() == {"lib": "1.0.0"}
    shop.deps("--warn-error", code=2)


FAILURES = {
    "conflict": ([from_hub("lib", "1.0.0"), from_hub("app", "1.0.0")], "Requested by acme/app 1.0.0: >=2.0.0"),
    "no version": ([from_hub("lib", "9.0.0")], "Compatible versions: 1.0.0, 2.0.0"),
    "unknown": ([from_hub("nope", "1.0.0")], "Package acme/nope was not found in the package index"),
    "bad version": ([from_hub("lib", "1.0")], '"1.0" is not a valid semantic version'),
    "missing version": ([{"package": "acme/lib"}], "acme/lib is missing the version"),
    "no owner": ([{"package": "../lib", "version": "1.0.0"}], "require a namespace"),
    "misspelt": ([from_hub("lib", "1.0.0", instal_prerelease=True)], "Did you mean 'install_prerelease'"),
    "lost archive": ([from_hub("lib", "2.0.0"), from_hub("lost", "1.0.0")], "HTTP status 404"),
    "not json": ([from_hub("page", "1.0.0")], "is not JSON"),
    "bad name": ([from_hub("climber", "1.0.0")], "Invalid package name '../x'"),
    "twice": ([from_hub("lib", "1.0.0"), {"package": "other/lib", "version": "1.0.0"}], 'duplicate project "lib"'),
    "root": ([{"local": "."}], "same name as the root project"),
    "no local": ([{"local": "nowhere"}], "has no dbt_project.yml"),
    "local in the way": ([{"local": "dbt_packages/lib"}], "inside packages-install-path"),
    "file tarball": ([{"tarball": "file:///lib.tar.gz", "name": "x"}], "not an http or https address"),
    "tarball name": ([{"tarball": "lib.tar.gz", "name": "../x"}], "the name of one folder"),
    "no repository": ([{"git": "../nowhere", "revision": "v1"}], "`git fetch` failed"),
    "option as address": ([{"git": "--version"}], "the address of a repository"),
    "option as revision": ([{"git": "../repo", "revision": "--all"}], "a branch or a tag"),
    "subdirectory": ([{"git": "../repo", "subdirectory": "a/../.."}], "a folder inside the repository"),
    "revisions": ([{"git": "r", "revision": "a"}, {"git": "r.git", "revision": "b"}], "exactly one version"),
    "provider": ([{"private": "acme/lib", "provider": "cvs"}], "Valid providers are"),
}


def test_a_failure_says_why_and_changes_nothing(shop):
    shop.hub.publish("acme/lib", "1.0.0", "2.0.0")
    shop.hub.publish("acme/app", "1.0.0", needs={"acme/lib": ">=2.0.0"})
    for package in ("other/lib", "acme/lost", "acme/climber"):
        shop.hub.publish(package, "1.0.0")
    shop.hub.listing("acme/climber")["versions"]["1.0.0"]["name"] = "../x"
    shop.hub.files |= {"/tar/acme/lost/1.0.0": 404, "/api/v1/acme/page.json": b"<html>"}
    shop.list(from_hub("lib", "1.0.0"))
    shop.deps()
    for case, (listed, words) in FAILURES.items():
        shop.list(*listed)
        before = shop.files()
        assert words in shop.deps(code=2), case
        assert shop.files() == before, case


@pytest.mark.parametrize("path", [".", "..", "models", "src"])
def test_the_install_path_may_not_hold_the_project(shop, path):
    settings = f"name: shop\nmacro-paths: [src/sql/macros]\npackages-install-path: '{path}'"
    shop.project.write({"dbt_project.yml": settings, "models/m.sql": "select 1", "src/sql/macros/m.sql": ""})
    before = shop.files()
    assert "would delete" in shop.deps(code=2)
    assert shop.files() == before


def test_no_entry_of_an_archive_leaves_its_folder(shop):
    files = package_files("lib", "1", "top/")
    outside = shop.root.parent / "outside.txt"
    outside.write_text("mine")
    huge = entry("top/huge")
    huge.size = 2 << 30
    refused = [
        (archive({**files, "top/../../../../x": ""}), "outside of its folder"),
        (archive({**files, str(outside): ""}), "outside of its folder"),
        (archive(files, [entry("top/h", tarfile.LNKTYPE, str(outside))]), "outside of its folder"),
        (archive(files, [entry("top/h", tarfile.LNKTYPE, "top/../../outside.txt")]), "outside of its folder"),
        (archive(files, [entry("top/a", tarfile.SYMTYPE, "."), entry("top/a/b", tarfile.SYMTYPE, "..")]), "'a'"),
        (archive(files, [entry("top/macros", tarfile.SYMTYPE, "/")]), "both as a folder and as a file"),
        (archive(files, [entry("top/pipe", tarfile.FIFOTYPE)]), "not a file, a folder or a link"),
        (archive({**files, "top/" + "d/" * 200 + "f": ""}), "nests more than 100"),
        (archive({**files, "second/x": ""}), "one top folder"),
        (archive({"top/readme": ""}), "no dbt_project.yml"),
        (gzip.compress(huge.tobuf() + bytes(1024)), "more than 1024 MiB"),
        (archive(files)[:-60], "not a whole tar"),
        (b"<html>", "not a whole tar"),
    ]
    shop.list({"tarball": shop.hub.url + "/lib.tgz", "name": "my-lib"})
    before = shop.files()
    for content, words in refused:
        shop.hub.files["/lib.tgz"] = content
        assert words in shop.deps(code=2)
        assert shop.files() == before

    links = {"macros/in": "../dbt_project.yml", "up": "..", "far": str(outside.parent), "bent": "macros/../.."}
    extra = [entry(f"top/{name}", tarfile.SYMTYPE, target) for name, target in links.items()]
    extra += [entry("top/far/outside.txt"), entry("top/hard", tarfile.LNKTYPE, "top/dbt_project.yml")]
    shop.hub.files["/lib.tgz"] = archive({**files, "./top/naïve.md": "é"}, extra)
    assert re.findall("The link '(.*?)'", shop.deps()) == ["up", "far", "bent"]
    lib = shop.home / "my-lib"
    assert [path.name for path in lib.rglob("*") if path.is_symlink()] == ["in"]
    assert [(lib / name).read_text() for name in ("macros/in", "hard", "naïve.md")] == ["name: lib\n"] * 2 + ["é"]
    assert outside.read_text() == "mine"


def test_git_revisions_and_subdirectories(shop):
    repo = Repository(shop.root.parent / "repo")
    first = repo.commit({**package_files("lib", "1"), ".gitattributes": "macros export-ignore"}, tag="v1")
    second = repo.commit({**package_files("lib", "2"), **package_files("inner", "3", "pkgs/inner/")})
    repo.git("branch", "v1")
    url = f"file://{repo.path}"
    for revision, version, commit in [("v1", "1", first), (first, "1", first), ("main", "2", second)]:
        shop.list({"git": url, "revision": revision})
        assert ('pinned to the "main" branch' in shop.deps(GIT_INDEX_FILE="/nowhere/index")) == (revision == "main")
        assert shop.installed() == {"lib": version}
        assert shop.locked() == [{"git": url, "name": "lib", "revision": commit}]
    repo.commit(package_files("lib", "4"))
    shop.deps()
    assert shop.installed() == {"lib": "2"}

    shop.list({"git": "../repo"})
    assert "not pinned, using HEAD" in shop.deps()
    shop.list({"private": "acme/repo", "subdirectory": "pkgs/inner", "warn-unpinned": False})
    (repo.path.parent / "repo.git").symlink_to(repo.path)
    shop.project.write({"../.gitconfig": f'[url "{repo.path.parent}/"]\ninsteadOf = git@github.com:acme/\n'})
    assert "pinned" not in shop.deps()
    assert shop.installed() == {"inner": "3"}
    assert shop.locked()[0].keys() == {"private", "name", "revision", "subdirectory"}
    assert "not supported" in shop.deps(code=2, DBT_ENV_PRIVATE_GIT_PROVIDER_INFO="[{}]")


def test_secrets_reach_no_file_and_no_log(shop):
    Repository(shop.root.parent / SECRET.upper()).commit(package_files("lib", "1"), tag="v1")
    shop.hub.files[f"/t?key={SECRET}"] = archive(package_files("packed", "2", "top/"))
    listed = [
        {"git": "../{{ env_var('DBT_ENV_SECRET_KEY') | upper }}", "revision": "{{ var('tag') }}"},
        {"tarball": shop.hub.url + "/t?key={{ env_var('DBT_ENV_SECRET_KEY') }}", "name": "packed"},
    ]
    shop.list(*listed)
    runs = [("v1", SECRET, 0), ("v1", SECRET, 0), ("v9", SECRET, 2), ("v1", SECRET + "x", 2)]
    texts = [shop.deps("--vars", f"tag: {tag}", code=code, DBT_ENV_SECRET_KEY=key) for tag, key, code in runs]
    assert shop.installed() == {"lib": "1", "packed": "2"}
    assert [shop.locked()[0]["git"], shop.locked()[1]["tarball"]] == [listed[0]["git"], listed[1]["tarball"]]
    texts += [path.read_text() for path in shop.root.rglob("*") if path.is_file()]
    assert SECRET not in "".join(texts).lower()


def test_local_packages_are_linked_and_bring_their_own(shop):
    shop.hub.publish("acme/base", "1.0.0")
    shop.project.write(package_files("a", "1", "../libs/a/") | package_files("b", "2", "../libs/b/"))
    shop.list({"local": "../b"}, from_hub("base", "1.0.0"), file="../libs/a/packages.yml")
    shop.list({"local": "../a"}, file="../libs/b/packages.yml")
    shop.list({"local": "../libs/a"})
    shop.deps()
    shop.deps()
    assert shop.installed() == {"a": "1", "b": "2", "base": "1.0.0"}
    assert (shop.home / "a").is_symlink()
    assert shop.locked()[:2] == [{"local": "../libs/a", "name": "a"}, {"local": "../libs/b", "name": "b"}]
    shop.project.profile()
    shop.project.run("parse")


def test_adding_a_package_replaces_its_namesake(shop):
    shop.hub.publish("acme/my_lib", "1.0.0", "1.5.0", "2.0.0")
    repo = Repository(shop.root.parent / "my-lib.git")
    repo.commit(package_files("my_lib", "git"), tag="v1")
    shop.project.write(package_files("near", "0", "../near/"))
    assert "Version is required" in shop.deps("--add-package", "acme/my_lib", code=2)
    shop.deps("--add-package", "acme/nope@1.0.0", code=2)
    assert not (shop.root / "packages.yml").exists()
    shop.deps("--add-package", "acme/my_lib@>=1.0.0,<2.0.0")
    assert shop.installed() == {"my_lib": "1.5.0"}
    shop.deps("--add-package", "../near", "--source", "local")
    shop.deps("--add-package", f"{repo.path}@v1", "--source", "git")
    assert shop.installed() == {"my_lib": "git", "near": "0"}
    assert (
        shop.project.read("packages.yml") == f"packages:\n  - local: ../near\n  - git: {repo.path}\n    revision: v1\n"
    )
