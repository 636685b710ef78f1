"""A network that follows an instruction by choosing waypoints in a panorama."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn

from navarena_agents.networks.grounding import COLORS, GoalReader, chances, goal_matches, match
from navarena_agents.networks.instructions import Words
from navarena_agents.networks.network import Network, Output, Sequences
from navarena_agents.networks.panoramas import COLUMNS, ROWS, Cells, Optics, PanoramaEncoder
from navarena_agents.networks.segments import Segments
from navarena_agents.networks.trails import Trail
from navarena_agents.networks.words import WordAttention, WordEncoder, attend
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import check_choice, check_count, check_number
from navarena_gym.core.waypoints import DISTANCES, WAYPOINTS

_HEAD_WIDTH = 32
_RANGES = (0.7, 1.0, 1.3, 2.0, 3.5, 20.0)  # Metres within which the goal is looked for.
_SIGHTINGS = 2 * len(_RANGES) + 3
# A move's chance is multiplied by this for each visit to its end, or an agent in doubt would pace to and fro.
_RETURNING = 0.2
# After this many moves the agent is lost, and each further one lowers the chance that it asks of a stop by this factor.
_PATIENCE, _GIVING_UP = 12, 0.9


class WaypointNetwork(Network):
    """Sees a panorama as one token for each heading, follows the words with two GRUs, and scores every waypoint.

    It reads `panorama`, `panorama_depth` and `instruction`, and needs `actions="waypoint"`. To swap a part, subclass it
    and replace `panorama`, `words`, `trail` or `blocks`.

    Args:
        observation_space: One environment's.
        action_space: One environment's.
        hidden: The size of each GRU.
        width: The number of features of a word and of a heading, a multiple of 32.
        cell_width: The number of features of a cell of the panorama.
        layers: The number of transformer layers over the headings.
        categories: How many categories the side losses sort cells, rooms and goals into.
        stop_chance: Acting deterministically, it stops once stopping is at least this likely.
        encoders: Frozen modules for `panorama` and `instruction`, which a recipe names as `transformers:MODEL`.
        hfov: In degrees. The trainer takes this and the next two from the protocol.
        camera_height: In metres.
        depth_range: The metres that depths of 0 and 1 stand for.
    """

    reads_grids = True
    columns_of_headings: Tensor
    distances: Tensor
    ranges: Tensor

    def __init__(
        self,
        observation_space: spaces.Dict,
        action_space: spaces.Discrete,
        hidden: int = 128,
        width: int = 96,
        cell_width: int = 64,
        layers: int = 2,
        categories: int = 80,
        stop_chance: float = 0.5,
        encoders: Mapping[str, nn.Module] | None = None,
        hfov: float = 90.0,
        camera_height: float = 1.25,
        depth_range: Sequence[float] = (0.0, 10.0),
    ) -> None:
        super().__init__(observation_space, action_space)
        self.observation_keys = ["panorama", "panorama_depth", "instruction"]
        if action_space.n != len(WAYPOINTS) or not set(self.observation_keys) <= set(observation_space.spaces):
            raise SettingError(
                "The waypoint network needs a task with an instruction, and the env_args actions: waypoint and "
                "sensors: [panorama]"
            )
        for name, value in (("hidden", hidden), ("layers", layers), ("categories", categories)):
            check_count(name, value)
        check_count("cell_width", cell_width, least=2)
        check_number("stop_chance", stop_chance, below=1)
        if not isinstance(width, int) or width <= 0 or width % _HEAD_WIDTH:
            raise SettingError(f"width must be a multiple of {_HEAD_WIDTH}, not {width!r}")
        encoders = encoders or {}
        for key in encoders:
            check_choice("observation to encode:", key, ("panorama", "instruction"))
        boxes: Any = observation_space
        self._stop_chance, self._state_sizes = stop_chance, [hidden, hidden, COLUMNS * width, Trail.state_size]
        self.state_size = sum(self._state_sizes)

        optics = Optics(hfov, camera_height, depth_range)
        self.panorama = PanoramaEncoder(boxes["panorama"], optics, cell_width, encoders.get("panorama"))
        self.words = WordEncoder(boxes["instruction"], width, encoders.get("instruction"))
        self.trail, self.goal = Trail(), GoalReader(width, categories)
        self.labeller = nn.Sequential(nn.Linear(cell_width, cell_width), nn.ReLU())
        self.categories, self.colors = nn.Linear(cell_width, categories), nn.Linear(cell_width, len(COLORS))
        facts = categories + Trail.heading_features + 2 * (len(DISTANCES) + 1) + 2 * len(_RANGES)
        self.column, self.facts = nn.Linear(ROWS * cell_width, width), nn.Linear(facts, width)
        self.places, self.column_norm = nn.Embedding(COLUMNS, width), nn.LayerNorm(width)
        nn.init.normal_(self.places.weight, std=0.2)

        self.room = nn.Linear(width, categories)
        self.inputs = nn.Linear(2 * width + Trail.move_features + categories + 2 * len(_RANGES), hidden)
        self.memory, self.reader = nn.GRU(hidden, hidden), WordAttention(2 * hidden, width, hidden, heads=2)
        self.following = nn.GRU(2 * hidden, hidden)
        self.rereader = WordAttention(hidden, width, hidden, heads=2)
        self.plan = nn.Sequential(nn.Linear(3 * hidden, hidden), nn.ReLU())
        self.next_room, self.guidance = nn.Linear(hidden, categories), nn.Linear(hidden, 3 * width)
        self.sightings = nn.Linear(_SIGHTINGS, width)
        self.blocks = nn.ModuleList(_Block(width, reads=not layer) for layer in range(layers))
        self.norm, self.moves, self.verdicts = (
            nn.LayerNorm(width),
            nn.Linear(width, len(DISTANCES)),
            nn.Linear(width, 4),
        )

        self.register_buffer("columns_of_headings", (COLUMNS // 2 - torch.arange(COLUMNS)) % COLUMNS, persistent=False)
        self.register_buffer("distances", torch.tensor(DISTANCES, dtype=torch.float32), persistent=False)
        self.register_buffer("ranges", torch.tensor(_RANGES), persistent=False)

    @classmethod
    def arguments_from(cls, protocol: Protocol) -> dict[str, Any]:
        if protocol.camera_tilt or protocol.depth_hfov not in (None, protocol.hfov):
            raise SettingError("The waypoint network needs level cameras with one field of view")
        depth_range = protocol.depth_range if protocol.normalize_depth else (0.0, 1.0)
        return {"hfov": protocol.hfov, "camera_height": protocol.camera_height, "depth_range": depth_range}

    def forward(self, sequences: Sequences) -> Output:
        shape, segments = sequences.starts.shape, Segments(sequences.starts)
        rows = {key: sequences.observations[key].flatten(0, 1) for key in self.observation_keys}
        remembered, followed, last_columns, trail = sequences.state.split(self._state_sizes, dim=1)
        reckoning = self.trail(sequences.previous_actions, sequences.starts, trail)
        words = self.words(rows["instruction"][segments.first_steps])
        cells = self.panorama(rows["panorama"], rows["panorama_depth"])

        labelled, labels = self.labeller(cells.features), {}
        cell_logits, labels["colors"] = self.categories(labelled), self.colors(labelled)
        labels["goal"], labels["goal_color"] = map(segments.spread, self.goal(*words))
        shown = chances(cell_logits)
        goal_seen = self._goal_sightings(cells, shown, labels)
        columns = self._columns(cells, shown, goal_seen, reckoning.by_heading)

        around = columns.mean(dim=1)
        labels["room"] = self.room(around)
        taken = self._columns_taken(columns, last_columns, sequences)
        inputs = [around, taken, reckoning.moves, 3 * chances(labels["room"]), goal_seen.amax(dim=1)]
        now = self.inputs(torch.cat(inputs, dim=1)).relu_()
        remembered = segments.run(self.memory, now, remembered)
        read = self.reader(torch.cat([remembered, now], dim=1)[:, None], words, segments)[:, 0]
        followed = segments.run(self.following, torch.cat([now, read], dim=1), followed)
        reread = self.rereader(followed[:, None], words, segments)[:, 0]
        plan = self.plan(torch.cat([followed, read, reread], dim=1))
        labels["next_room"] = self.next_room(plan)

        onward = match(shown, chances(labels["next_room"]))
        onward = torch.stack([onward.amax(dim=1), onward.mean(dim=1), (onward * cells.ranges / 4).amax(dim=1)], dim=2)
        sightings = torch.cat([goal_seen, 3 * onward.sqrt()], dim=2)
        summary, gain, shift = self.guidance(plan)[:, None].chunk(3, dim=2)
        tokens = torch.cat([summary, columns * (1 + gain) + shift], dim=1)
        tokens = tokens + self.sightings(torch.cat([sightings.amax(dim=1, keepdim=True), sightings], dim=1))
        for block in self.blocks:
            tokens = block(tokens, words, segments)
        tokens = self.norm(tokens)
        stop, value, distance, progress = self.verdicts(tokens[:, 0]).float().unflatten(0, shape).unbind(2)
        moves = self.moves(tokens[:, 1:])[:, self.columns_of_headings].flatten(1).float().unflatten(0, shape)
        kept = [part[-shape[1] :].flatten(1).float() for part in (remembered, followed, columns)]
        return Output(
            logits=2 * torch.cat([2 * stop[..., None], moves], dim=2),
            values=value,
            state=torch.cat([*kept, reckoning.state], dim=1),
            distances=distance,
            cell_logits=cell_logits.unflatten(0, shape),
            progress=progress,
            labels={name: logits.unflatten(0, shape) for name, logits in labels.items()},
        )

    def best_actions(self, output: Output) -> Tensor:
        """A move's chance is spread over its neighbours, so the likeliest single action would be a stop too soon."""
        likely, trail = output.logits[-1].softmax(dim=1), output.state[:, -Trail.state_size :]
        moves = (likely[:, 1:] * _RETURNING ** self.trail.visits(trail)).unflatten(1, (COLUMNS, -1))
        headings = moves.sum(dim=2)
        heading = (headings + (headings.roll(1, 1) + headings.roll(-1, 1)) / 2).argmax(dim=1)
        distance = moves.take_along_dim(heading[:, None, None], dim=1)[:, 0].argmax(dim=1)
        doubt = _GIVING_UP ** (trail[:, -1] - _PATIENCE).clamp(min=0)
        return torch.where(likely[:, 0] >= self._stop_chance * doubt, 0, 1 + heading * len(DISTANCES) + distance)

    def labelled_pixels(self, semantic: Tensor) -> Tensor:
        return self.panorama.coarse_strip(semantic)[..., 0]

    def _goal_sightings(self, cells: Cells, shown: Tensor, labels: Mapping[str, Tensor]) -> Tensor:
        """For each column and range: whether it shows the goal's category that near, and in the goal's colour."""
        within = (8 * (self.ranges - cells.ranges[..., None])).sigmoid()
        return 3 * torch.cat(
            [(seen.sqrt()[..., None] * within).amax(dim=1) for seen in goal_matches(shown, labels)], dim=2
        )

    def _columns(self, cells: Cells, shown: Tensor, goal_seen: Tensor, trail: Tensor) -> Tensor:
        clearances = (2 * (cells.free[..., None] - self.distances)).tanh().flatten(2)
        # Headings and columns run opposite ways, so one order turns either into the other.
        facts = [
            3 * shown.amax(dim=1),
            trail[:, self.columns_of_headings],
            clearances,
            cells.free.sqrt() - 1,
            goal_seen,
        ]
        seen = self.column(cells.features.transpose(1, 2).flatten(2))
        return self.column_norm(seen + self.facts(torch.cat(facts, dim=2)) + self.places.weight)

    def _columns_taken(self, columns: Tensor, last_columns: Tensor, sequences: Sequences) -> Tensor:
        """Return what the agent saw, a step ago, in the direction that it then took."""
        count = len(last_columns)
        before = torch.cat([last_columns.unflatten(1, (COLUMNS, -1)), columns[:-count]])
        taken = self.columns_of_headings[(sequences.previous_actions.flatten() - 1).clamp(min=0) // len(DISTANCES)]
        return before[torch.arange(len(before), device=before.device), taken] * ~sequences.starts.reshape(-1, 1)


class _Block(nn.Module):
    """A transformer layer over a step's tokens, which first attend to the words if it `reads`."""

    def __init__(self, width: int, reads: bool) -> None:
        super().__init__()
        self._heads = width // _HEAD_WIDTH
        self.reader = WordAttention(width, width, width, self._heads) if reads else None
        if reads:
            self.reader_norm, self.read = nn.LayerNorm(width), nn.Linear(width, width)
        self.attention = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.attended = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(inplace=True), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor, words: Words, segments: Segments) -> Tensor:
        if self.reader:
            tokens = tokens + self.read(self.reader(self.reader_norm(tokens), words, segments))
        queries, keys, values = self.attention(tokens).chunk(3, dim=2)
        tokens = tokens + self.attended(attend(queries, keys, values, self._heads))
        return tokens + self.feed_forward(tokens)
