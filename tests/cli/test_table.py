import csv
import json
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest

import worlds
from navarena_gym.benchmark import evaluate

ODD = "=a_b & 50% #1 {x} $y$ ~^ [z] _i_ é中"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    root = worlds.write_data_folder(folder / "data")
    worlds.write_split(root, "val_seen", [worlds.episode(1), worlds.episode(2)])

    def run(name, agent, split="val_unseen", env_args=(), **more):
        env_args = {"data_root": root, "split": split, "sensors": [], **dict(env_args)}
        evaluate("NavArena/R2R-CE-v0", agent, folder / name, env_args=env_args, **more)
        return folder / name

    return [
        *(
            run(f"random_{split}_seed{seed}", "Random", split, seed=seed)
            for split in ("val_seen", "val_unseen")
            for seed in (0, 1)
        ),
        run("random_few", "Random", num_episodes=1),
        run(ODD, "Oracle", env_args={"turn_angle": 30}, track="full"),
    ]


def test_seeds_are_averaged_and_other_runs_get_rows_of_their_own(navarena, runs):
    random, few, oracle = csv.DictReader(navarena("table", runs[4], *runs, "--format", "csv").splitlines())
    assert [row["method"] for row in (random, few, oracle)] == ["random", "random_few", f"'{ODD}"]
    for split, seeds in (("val_seen", runs[:2]), ("val_unseen", runs[2:4])):
        lengths = [json.loads((run / "results.json").read_text())["metrics"]["path_length"]["mean"] for run in seeds]
        cells = [random[f"R2R-CE {split} {name}"] for name in ("TL", "TL std", "runs")]
        assert cells == [f"{statistics.mean(lengths):.2f}", f"{statistics.stdev(lengths):.2f}", "2"]
    assert "partial (1 of" in few["R2R-CE val_unseen notes"] and "partial" not in random["R2R-CE val_unseen notes"]
    assert "with other turn_angle; full track" in oracle["R2R-CE val_unseen notes"]
    assert (oracle["R2R-CE val_unseen SR"], oracle["R2R-CE val_unseen SR std"], oracle["R2R-CE val_seen SR"]) == (
        "100.0",
        "",
        "",
    )


def test_markdown_marks_rows_and_keeps_names_as_text(navarena, runs):
    lines = navarena("table", *runs).splitlines()
    assert len({line.count("|") for line in lines[:6]}) == 1 and "±" in lines[3]
    assert lines[5].startswith(r"| =a_b &amp; 50% #1 {x} \$y\$ \~^ \[z\] \_i\_ é中 (a,d,e) | - |")
    assert "(e) full track." in lines


def test_generated_data_has_columns_of_its_own(navarena):
    evaluate("NavArena/PointNav-v0", "Random", "houses", num_episodes=1, env_args={"sensors": [], "max_steps": 2})
    table = navarena("table", "houses")
    assert "(generated)" in table.splitlines()[0] and "generated data." in table


def test_latex_compiles(navarena, runs):
    table = navarena("table", *runs, "--format", "latex")
    assert r"{=a\_b \& 50\% \#1 \{x\} \$y\$ \textasciitilde{}\textasciicircum{} [z]" in table
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    Path("paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}", "utf-8")
    assert (
        subprocess.run(
            ["pdflatex", "-halt-on-error", "paper.tex"], input=b"", capture_output=True, check=False
        ).returncode
        == 0
    )
