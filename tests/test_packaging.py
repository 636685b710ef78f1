import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def test_the_wheel_holds_every_source_file_and_nothing_else(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        CHECKOUT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "examples", "data", "out", "dist")
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    packed = {name for name in zipfile.ZipFile(next(source.glob("dist/*.whl"))).namelist() if ".dist-info" not in name}
    assert packed == {
        path.relative_to(package.parent).as_posix()
        for package in (source / "navarena_gym", source / "agents/navarena_agents")
        for path in package.rglob("*.*")
    } | {f"navarena_agents/{path.relative_to(source).as_posix()}" for path in source.glob("checkpoints/**/*.*")}


def test_importing_loads_nothing_heavy():
    code = "import sys, navarena_gym; print({'numba', 'torch', 'PIL'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
