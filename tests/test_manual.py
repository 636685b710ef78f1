"""Runs the code blocks of the README and the manual, and checks their links.

Long runs are cut short. A command that serves until it is stopped, or needs a cluster or a model, is only parsed.
Those that install or benchmark are run by `.ci/run` and by hand.
"""

import re
import shlex
import shutil
from pathlib import Path

import click
import gymnasium
import pytest
import trimesh
import yaml

import worlds
from agents.published_files import save_checkpoint
from navarena_agents.custom import CustomAgent
from navarena_gym.cli.main import main

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"(?:<!-- needs: (\w+) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
SHORTENED = {"100_000": "1", "num_envs=64": "num_envs=2", "n_envs=64": "n_envs=1", "workers=2": "workers=1"}
SHORTENED |= {"--count 300000": "--count 60000", "$SLURM_ARRAY_TASK_ID": "1"}
BRIEFLY = {
    "eval": "--num-episodes 1",
    "onnx": "--num-episodes 1",
    "collect": "--num-episodes 1 --env-arg max_steps=3",
    "train": "--steps 64 --num-envs 2 --eval-episodes 1 --env-arg max_steps=8",
}
ONLY_PARSED = ("navarena serve", "navarena run", "Remote", "Chat", "-Habitat-", "--against", "policy.onnx")
OTHER_PROGRAMS = ("cd ", "git ", "pip ", "make ", "docker", "python ", "export ", "VLNCE_PYTHON=", "#")


def name_of(page):
    return page.relative_to(CHECKOUT).as_posix()


@pytest.fixture
def readers_folder(monkeypatch):
    """The files and names that the pages suppose a reader has."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(Path.cwd()))
    monkeypatch.syspath_prepend(Path.cwd())
    worlds.write_data_folder(Path("VLN-CE/data").absolute())
    room = worlds.mesh(["....."] * 4)
    Path("scans").mkdir()
    for name in ("room.obj", "flat.obj", "flat.glb", "scan1.glb", "scans/flat.glb", "scans/hall.obj"):
        trimesh.Trimesh(room.vertices, room.triangles).export(name)
    (scene,) = CHECKOUT.glob("tests/stored/data_1/assets/*/*")
    Path("more/captures").mkdir(parents=True)
    for name in ("aligned.ply", "capture.ply", "more/captures/other.ply"):
        shutil.copyfile(scene / "source.ply", name)
    shutil.copytree(CHECKOUT / "examples", "examples")
    Path("my_agent.py").write_text("from navarena_agents.custom import CustomAgent\nclass MyAgent(CustomAgent): ...")
    save_checkpoint("0.1.7-forced-blind", path="gibson-2plus-resnet50.pth")
    path = [[0, 0, 0], [1, 0, 1]]
    return {"gymnasium": gymnasium, "MyAgent": CustomAgent, "mesh": room, "path": path, "reference": path}


def run_command(navarena, line):
    words = shlex.split(line, comments=True)[1:]
    if any(mark in line for mark in ONLY_PARSED):
        command = main
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        command.make_context("navarena", words)
        return
    if "--output-dir" in words:
        shutil.rmtree(words[words.index("--output-dir") + 1], ignore_errors=True)
    navarena(*words, *BRIEFLY.get(words[0], "").split())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", [page for page in PAGES if "```" in page.read_text("utf-8")], ids=name_of)
def test_a_pages_code_runs(page, navarena, readers_folder):
    for needs, language, code in BLOCK.findall(page.read_text("utf-8")):
        for long, short in SHORTENED.items():
            code = code.replace(long, short)
        if first_line := re.match(r"# (\w+\.(?:py|yaml))\n", code):
            Path(first_line[1]).write_text(code, "utf-8")
        if language == "python":
            compiled = compile(code, name_of(page), "exec")
            if not needs:
                exec(compiled, readers_folder)
        elif language == "yaml":
            assert isinstance(yaml.safe_load(code), dict)
        elif language == "bash":
            for line in code.replace("\\\n", " ").splitlines():
                assert line.startswith(("navarena ", *OTHER_PROGRAMS))
                if line.startswith("navarena "):
                    run_command(navarena, line)


@pytest.mark.parametrize("page", [*PAGES, *CHECKOUT.glob("checkpoints/*.md")], ids=name_of)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
