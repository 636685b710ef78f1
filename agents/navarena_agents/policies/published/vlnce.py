"""The sequence-to-sequence and cross-modal attention models of VLN-CE (Krantz et al., 2020)."""

import torch
from torch import Tensor
from torch.nn import functional

from navarena_agents.policies.published.resnets import NavigationEncoder, imagenet_resnet
from navarena_agents.policies.published.saved_config import SavedConfig
from navarena_agents.policies.published.weights import Inputs, Memory, PublishedNetwork, Weights

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_COLOUR_GRID = (4, 4)


class _InstructionFollower(PublishedNetwork):
    """The three encoders that both models have. `model` is the `MODEL` section of the config."""

    env_id = "NavArena/R2R-CE-v0"
    cameras = ("rgb", "depth")

    def __init__(self, weights: Weights, model: SavedConfig) -> None:
        super().__init__(weights)
        if "instruction_encoder.embedding_layer.weight" not in self._net:
            raise ValueError("it reads the BERT features that come with RxR, not words")
        self._word_vectors = self._net["instruction_encoder.embedding_layer.weight"]
        self.readings, self.id_count = {"instruction": (1,)}, len(self._word_vectors)
        self._reader = (self._net / "instruction_encoder.encoder_rnn").recurrent_layers()
        self._colour_encoder = imagenet_resnet(self._net / "rgb_encoder.cnn")
        self._depth_encoder = NavigationEncoder(self._net / "depth_encoder.visual_encoder")
        self._standardises_colour = model.get("normalize_rgb", False)
        # The paper's ablations multiply an input's features by zero.
        self._gains = {name: float(not model.get(f"ablate_{name}", False)) for name in ("instruction", *self.cameras)}
        self._words: Tensor | None = None

    def reset(self) -> None:
        super().reset()
        self._words = None

    def _encode_words(self, tokens: Tensor) -> Tensor:
        """Return a row of features for each word. An instruction is encoded once, at the start of its episode."""
        if self._words is None:
            vectors = self._word_vectors[tokens.long()]
            # VLN-CE takes the length to be the number of vectors that are not zero. It cannot read an empty text.
            length = max(int(vectors.any(dim=1).sum()), 1)
            self._words = self._reader(vectors[:length])[0] * self._gains["instruction"]
        return self._words

    def _encode_colour(self, picture: Tensor) -> Tensor:
        if self._standardises_colour:
            mean, deviation = picture.new_tensor([_IMAGENET_MEAN, _IMAGENET_DEVIATION])[..., None, None]
            picture = (picture - mean) / deviation
        return self._colour_encoder(picture[None])[0]


class Seq2Seq(_InstructionFollower):
    """One recurrent layer over a vector each for the instruction, depth, colour and perhaps the previous action."""

    def _features(self, inputs: Inputs, action_row: int) -> Tensor:
        net = self._net
        colour_layer = net / ("rgb_encoder.fc" if "rgb_encoder.fc.weight" in net else "rgb_encoder.fc.1")
        depth = (net / "depth_encoder.visual_fc.1").linear(self._depth_encoder(inputs["depth"]).flatten())
        colour = colour_layer.linear(self._encode_colour(inputs["rgb"]).mean((1, 2)))
        return self._memory.step(
            self._encode_words(inputs["instruction"])[-1],
            depth.relu_() * self._gains["depth"],
            colour.relu_() * self._gains["rgb"],
            *([net["prev_action_embedding.weight"][action_row]] if "prev_action_embedding.weight" in net else []),
        )


class CrossModalAttention(_InstructionFollower):
    """One recurrent layer tracks what is seen, and its state attends to the words. Those attend to the pictures' cells,
    and a second recurrent layer decides from all of it.
    """

    def __init__(self, weights: Weights, model: SavedConfig) -> None:
        super().__init__(weights, model)
        self._decision_memory = Memory(self._net / "second_state_encoder.rnn")

    def reset(self) -> None:
        super().reset()
        self._decision_memory.reset()

    def _features(self, inputs: Inputs, action_row: int) -> Tensor:
        net, action = self._net, self._net["prev_action_embedding.weight"][action_row]
        colour = self._cells("rgb", functional.adaptive_avg_pool2d(self._encode_colour(inputs["rgb"]), _COLOUR_GRID))
        depth = self._cells("depth", self._depth_encoder(inputs["depth"]))
        state = self._memory.step(
            (net / "rgb_linear.2").linear(colour.mean(0)).relu_(),
            (net / "depth_linear.1").linear(depth.T.flatten()).relu_(),
            action,
        )

        words = self._encode_words(inputs["instruction"])
        phrase = self._attend((net / "state_q").linear(state), (net / "text_k").linear(words), words)
        query = (net / "text_q").linear(phrase)
        views = [
            self._attend(query, *(net / layer).linear(cells).tensor_split([len(query)], dim=1))
            for layer, cells in (("rgb_kv", colour), ("depth_kv", depth))
        ]
        summary = (net / "second_state_compress.0").linear(torch.cat([state, phrase, *views, action]))
        return self._decision_memory.step(summary.relu_())

    def _cells(self, camera: str, maps: Tensor) -> Tensor:
        """Return a row for each cell of `maps`: its features, and then a learned code for its place."""
        table = self._net[f"{camera}_encoder.spatial_embeddings.weight"]
        places = table.reshape(-1, len(table))  # The table was trained reshaped, not transposed.
        return torch.cat([maps.flatten(1), places]).T * self._gains[camera]

    def _attend(self, query: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return torch.softmax(keys @ query * self._net["_scale"], dim=0) @ values
