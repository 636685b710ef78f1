"""Copies the best checkpoint of a `navarena train --recipe NAME` run to checkpoints/, and writes its card."""

import argparse
import dataclasses
import json
import shutil
from pathlib import Path

from navarena_agents.policies.checkpoint import Checkpoint
from navarena_gym.benchmark.results.summary import Summary
from navarena_gym.benchmark.running.run import Run, RunSettings

CHECKPOINTS = Path(__file__).resolve().parents[1] / "checkpoints"
SCRIPTED = {"pointnav-depth": ("Mapper",), "pointnav-gru": ("Mapper",), "pointnav-blind": ("GoStraight",)}
# Ids and splits that a checkpoint was not trained on.
TRANSFERS = {
    "vln-rgbd": (("NavArena/VLN-v0", "val_unseen"), ("NavArena/R2R-CE-v0", "demo")),
    "vln-waypoint": (("NavArena/R2R-CE-v0", "demo"),),
}
PANORAMIC = """
**It sees a panorama and turns at no cost, which is more than the official camera and actions give.** Compare it only
with [other panoramic agents](../docs/waypoints.md).
"""
CARD = """# {name}

```bash
navarena eval --ckpt-path {name} --split val_unseen --output-dir out
```
{caveat}
`{env}`, {track} track. All 500 episodes of `val_unseen` in generated houses, seed 0, with 95% intervals:

| Agent | Success | SPL |
|---|---|---|
{rows}

| Training | |
|---|---|
| Command | `navarena train --recipe {name} --output-dir run` |
| Seed | {seed} |
| Method | {method} |
| Steps | {steps:,}. This checkpoint, the best on `val_seen`, is from step {best_steps:,} |
| Environment arguments | `{env_args}` |
| [Wrappers](../docs/training.md#wrappers) | {wrappers} |
| Processor time | {minutes:.0f} minutes for the first {timed_steps:,} steps |
| In the simulator | {share:.0%} of the wall time |
| Hardware | {hardware} |
{remark}
![Success and SPL on val_seen during training]({name}.png)
"""


def row(label, settings, shuffle_instructions=False):
    run, summary = Run(settings), Summary()
    episodes = list(run.episodes)
    if shuffle_instructions:
        others = episodes[len(episodes) // 2 :] + episodes[: len(episodes) // 2]
        episodes = [dataclasses.replace(own, instruction=other.instruction) for own, other in zip(episodes, others)]
    for record in run.records(episodes):
        summary.add(record)
    estimates = (summary.as_json()["metrics"][name] for name in ("success", "spl"))
    cells = ("{:.3f} ({:.3f} to {:.3f})".format(one["mean"], *one["ci95"]) for one in estimates)
    return f"| {label} | {' | '.join(cells)} |"


def method_of(recipe):
    steps = recipe["imitation_steps"]
    imitation = "DAgger" if recipe.get("network") else "Imitation of the oracle"
    method = f"{imitation} for {steps:,} steps, then PPO" if steps else "PPO alone"
    method = f"{imitation} alone" if steps >= recipe["steps"] else method
    method += " by Muon" * (recipe.get("optimizer") == "muon")
    names = [f"`{name}`" for name, weight in recipe.get("side_losses", {}).items() if weight and name != "balance"]
    side_losses = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    return f"{method}, with [side losses](../docs/networks.md) on {side_losses}" if side_losses else method


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("--run", type=Path, help="without it, only the card is written again")
    parser.add_argument("--hardware", required=True)
    parser.add_argument("--remark", help="how the run differed from the card's command")
    options = parser.parse_args()
    name = options.name
    if options.run:
        shutil.copy(options.run / "best.zip", CHECKPOINTS / f"{name}.zip")
        shutil.copy(options.run / "curve.png", CHECKPOINTS / f"{name}.png")

    training = Checkpoint(CHECKPOINTS / f"{name}.zip").description
    env, recipe, last = training["env"], training["recipe"], training["history"][-1]
    own = RunSettings(None, "PPO", {"split": "val_unseen"}, ckpt_path=name)
    rows = [row(f"`{name}`", own)]
    if "vocabulary" in training["ids"]:
        rows.append(row("The same, given another episode's instruction", own, shuffle_instructions=True))
    for other, split in TRANSFERS.get(name, ()):
        settings = RunSettings(other, "PPO", {"split": split}, ckpt_path=name)
        rows.append(row(f"The same, untuned, on `{other}`'s `{split}`", settings))
    base = training["env_args"] | {"sensors": []} if training["env_args"].get("actions") == "velocity" else {}
    for agent in (*SCRIPTED.get(name, ()), "Random", "Oracle"):
        track = "full" if agent == "Oracle" else "onboard"
        rows.append(row(f"`{agent}`", RunSettings(env, agent, {"split": "val_unseen"} | base, track=track)))
    if training["env_args"].get("actions") == "waypoint":
        settings = RunSettings(env, "Oracle", {"split": "val_unseen", "actions": "waypoint"}, track="full")
        rows.append(row("`Oracle` in waypoints, its teacher, which takes the detours that the words ask for", settings))
    card = CARD.format(
        name=name,
        env=env,
        caveat=PANORAMIC * ("panorama" in training["env_args"].get("sensors", ())),
        track=Run(own).loaded.track,
        rows="\n".join(rows),
        seed=recipe["seed"],
        method=method_of(recipe),
        steps=int(recipe["steps"]),
        best_steps=training["steps"],
        env_args=json.dumps(training["env_args"]),
        wrappers=", ".join(f"`{wrapper}`" for wrapper in training["wrappers"]) or "None",
        timed_steps=last["steps"],
        minutes=last["cpu_seconds"] / 60,
        share=last["simulator_seconds"] / last["seconds"],
        hardware=options.hardware,
        remark=f"\n{options.remark}\n" if options.remark else "",
    )
    (CHECKPOINTS / f"{name}.md").write_text(card, "utf-8")
    print(card)


if __name__ == "__main__":
    main()
