"""Each way to get jitney, used from outside the checkout. tools/test.sh builds what these need."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import jitney

REPOSITORY = Path(__file__).parents[2]
BUILD = REPOSITORY / "build"
EXAMPLES = REPOSITORY / "docs" / "examples"
NO_GPU = "no GPU, so nothing was launched"
# What each example prints on any machine, and its last line on a GPU.
RESULTS = {
    "store_keys": (r'"status": ?"(compiled|cached)"', "448 and -1 are stored as 0x7E and 0xB8"),
    "request_life": (r"pins \d+ KiB", "the fork's last token starts with 0x4040"),
    "own_kernel": (r'"symbol": ?"_Z6powersILi3E', "cubes: 8 27 64 125"),
    "decode_steps": ("5 tokens run in the bucket of 8", "rows stored: 5"),
}


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JITNEY_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree, which has been moved since."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A copy with nothing built, whose build/ gets the real one's objects from ccache."""
    copy = tmp_path / "jitney"
    shutil.copytree(REPOSITORY, copy, ignore=shutil.ignore_patterns("build", "build-*", ".*"))
    monkeypatch.setenv("CCACHE_BASEDIR", str(copy))
    return copy


def run(*command, env=None):
    result = subprocess.run(command, capture_output=True, text=True, env=env)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def expect_example_works(program):
    report, last_line = run(program).rstrip().rsplit("\n", 1)
    anywhere, on_a_gpu = RESULTS[Path(program).name]
    assert re.search(anywhere, report)
    assert last_line == (on_a_gpu if jitney.diagnose()["gpus"] else NO_GPU)


def build_project(source, *options):
    run("cmake", "-S", source, "-B", "build", "-DCMAKE_BUILD_TYPE=Release", *options)
    run("cmake", "--build", "build")


def expect_examples_build_against(prefix):
    build_project(shutil.copytree(EXAMPLES, "examples"), f"-DCMAKE_PREFIX_PATH={prefix}")
    for name in RESULTS:
        expect_example_works(f"build/{name}")


def expect_prewarm_needs_no_toolkit(environment_root):
    """Nothing points at a toolkit, and the NVRTC in use is the wheel's."""
    bare = {"PATH": "/usr/bin:/bin", "JITNEY_CACHE_DIR": "cache"}
    Path("kernels.json").write_text('{"kernels": [{"op": "stage"}]}')
    command = f"{environment_root}/bin/jitney"
    report = json.loads(run(command, "prewarm", "kernels.json", "--arch=90", "--json", env=bare))
    assert (report["compiled"], report["failed"]) == (1, 0)

    code = "import jitney; print(jitney.diagnose()['nvrtc']['path'])"
    nvrtc = run(f"{environment_root}/bin/python", "-c", code, env=bare).strip()
    assert Path(nvrtc).resolve().is_relative_to(Path(environment_root).resolve())


def test_find_package(prefix):
    expect_examples_build_against(prefix)


def test_find_package_in_the_python_package():
    expect_examples_build_against(jitney.get_prefix())


def test_the_installed_tool_finds_its_library(prefix):
    assert "store_index_k" in run(prefix / "bin" / "jitney", "ops")


C_PROGRAM = """
#include <jitney/jitney.h>
#include <stdio.h>
int main(void) { return puts(jitney_version()) < 0; }
"""


def test_pkg_config_and_strict_c99(prefix):
    pc_file = next(prefix.rglob("jitney.pc"))
    assert run("pkg-config", "--modversion", pc_file).strip() == jitney.__version__
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", pc_file))
    Path("main.c").write_text(C_PROGRAM)
    run("cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "main.c", *flags)
    assert run("./a.out", env={"LD_LIBRARY_PATH": pc_file.parents[1]}).strip() == jitney.__version__


def test_a_project_with_no_cxx_can_link_it(prefix):
    Path("main.c").write_text(C_PROGRAM)
    Path("CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.22)
        project(engine C)
        find_package(jitney REQUIRED)
        add_executable(engine main.c)
        target_link_libraries(engine jitney::jitney)
    """)
    build_project(".", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert run("build/engine").strip() == jitney.__version__


@pytest.mark.slow
def test_add_subdirectory(checkout):
    # Make compiles in each project's own folder, so that jitney's commands are those of its build/.
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(engine C CXX)
        add_subdirectory(jitney "{checkout}/build")
        add_subdirectory(jitney/docs/examples examples)
    """)
    build_project(".", "-GUnix Makefiles")
    for name in RESULTS:
        expect_example_works(f"build/examples/{name}")
    assert (checkout / "build/lib/libjitney.so").exists()
    assert not list(checkout.glob("build/bin/*")), "it builds neither tests nor tools"


def test_the_wheel_is_small_and_serves_every_python():
    (wheel,) = BUILD.glob("dist/jitney-*-cp310-abi3-*.whl")
    assert wheel.stat().st_size < 5_000_000
    names = set(zipfile.ZipFile(wheel).namelist())
    wanted = (
        "bin/jitney",
        "lib/libjitney.so.0",
        "include/jitney/jitney.h",
        "py.typed",
        "_native.pyi",
    )
    assert names >= {f"jitney/{name}" for name in wanted}


def test_the_package_links_no_framework_and_no_cuda_library():
    for library in Path(jitney.get_prefix()).rglob("*.so*"):
        lines = run("readelf", "--dynamic", library).splitlines()
        needed = {line.split("[")[1].split(".so")[0] for line in lines if "(NEEDED)" in line}
        system = {"libc", "libm", "libdl", "libpthread", "libgcc_s", "libstdc++"}
        assert {name for name in needed - system if not name.startswith("ld-")} <= {"libjitney"}


def test_the_wheels_command_prewarms_with_no_toolkit():
    expect_prewarm_needs_no_toolkit(sys.prefix)


@pytest.mark.slow
def test_the_manuals_build_commands(checkout, monkeypatch):
    manual = (REPOSITORY / "docs" / "guide" / "setup.md").read_text()
    commands = re.search(r"```sh\n(cmake -S \. .*?)```", manual, re.DOTALL)[1]
    monkeypatch.chdir(checkout)
    run("bash", "-ec", commands.replace("/opt/jitney", "installed"))
    assert "store_index_k" in run(checkout / "installed" / "bin" / "jitney", "ops")
