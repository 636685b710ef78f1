"""The agent is given the tokens of the text that the record shows."""

import dataclasses

import numpy as np
import pytest

import worlds
from navarena_gym.datasets.habitat.reader import read_episode_file
from navarena_gym.datasets.tokens import WordTokenizer, padded

WORDS = ["<pad>", "<unk>", "<eos>", "walk", "ahead", ".", "u-turn", "u", "-", "turn", "'", "s", "it"]
BERT = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "walk", "##way", "cafe", ",", "."]


def words_for(vocabulary, text, stored=None, length=None):
    ids = stored and padded([vocabulary.index(word) for word in stored.split()], length or len(stored.split()))
    return " ".join(vocabulary[number] for number in WordTokenizer(vocabulary).tokens_for(text, ids) if number)


def test_new_text_is_split_as_the_vocabularys_own_tokenizer_would():
    assert words_for(WORDS, "U-turn, it's ahead?") == "u-turn it ' s ahead"
    assert words_for(BERT, "Walkway, Café walkz.") == "[CLS] walk ##way , cafe [UNK] . [SEP]"


@pytest.mark.parametrize("text", ["Walk.", "Walk ahead", "Walk ahead. Turn.", "Ahead walk.", "Walk on.", ""])
@pytest.mark.parametrize("length", [None, 80])
def test_tokens_of_another_text_are_replaced(text, length):
    assert words_for(WORDS, text, "walk ahead .", length) == words_for(WORDS, text)


def test_tokens_that_were_split_otherwise_or_cut_short_are_kept():
    assert words_for(WORDS, "U-turn.", "u - turn . <eos>") == "u - turn . <eos>"
    cut = " ".join(["[CLS]", *["walk"] * 78, "[SEP]"])
    assert words_for(BERT, "walk " * 100, cut) == cut


def test_an_edit_in_a_file_or_an_episode_reaches_the_agent(data_root, make_r2r):
    edited = worlds.episode(1, instruction={"instruction_text": "Ahead.", "instruction_tokens": [2, 3, 4, 0]})
    worlds.write_split(data_root, "edited", [edited])
    env = make_r2r(split="edited")
    assert env.reset()[0]["instruction"][:3].tolist() == [3, 4, 0]
    again = dataclasses.replace(env.episodes[0], instruction="Walk")
    assert env.reset(options={"episode": again})[0]["instruction"][:3].tolist() == [2, 0, 0]


@pytest.mark.parametrize("split", ["val_seen", "val_unseen"])
def test_the_published_tokens_are_those_of_their_texts(reference, split):
    file = read_episode_file(reference / f"data/datasets/R2R_VLNCE_v1-3_preprocessed/{split}/{split}.json.gz")
    tokenizer = WordTokenizer(file.vocabulary)
    for episode in file.episodes:
        assert np.array_equal(padded(tokenizer(episode.instruction), 200), episode.instruction_tokens)
        assert tokenizer.tokens_for(episode.instruction, episode.instruction_tokens) is episode.instruction_tokens


def test_tokens_that_fitted_one_text_are_not_kept_for_another():
    tokenizer, stored = WordTokenizer(["<pad>", "<unk>", "go", "left", "right"]), np.array([2, 3, 0])
    for _ in range(2):
        assert tokenizer.tokens_for("go left", stored) is stored
        assert tokenizer.tokens_for("go right", stored) == [2, 4]
        assert tokenizer.tokens_for("go left", np.array([2, 4, 0])) == [2, 3]
