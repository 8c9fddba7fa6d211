"""--text-model. The slow tests download the real encoder, once, and then run it."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from firstlight.flows.settings import Settings
from firstlight.tasks import InputError, Recommender
from firstlight.tasks.core.resources import limited_to
from firstlight.tasks.core.settings import ResourceSettings
from firstlight.tasks.features.text import files
from firstlight.tasks.features.text.files import EXAMPLE, TextModel
from firstlight.tasks.features.text.libraries import text_library
from firstlight.tasks.features.text.network import SentenceEncoder

THINGS = {
    "kitchen": "saucepan skillet whisk ladle colander spatula wok grater",
    "garden": "rake trowel lawnmower wheelbarrow sprinkler compost hoe secateurs",
    "music": "guitar violin trumpet piano drum flute cello saxophone",
    "pets": "leash kennel catnip aquarium kibble birdcage hamster puppy",
}
# No word of these is in any title.
DESCRIPTIONS = {
    "kitchen": "A pot for cooking soup and frying onions on your stove.",
    "garden": "Digs soil and pulls weeds from flower beds in your yard.",
    "music": "An instrument for playing melodies in an orchestra or a jazz band.",
    "pets": "A treat that dogs, cats and other animals love.",
}
KNOWN = pd.DataFrame(
    [
        (f"{topic} {thing} {style}", f"{style} {thing}", None)
        for topic, things in THINGS.items()
        for thing in things.split()
        for style in ("Classic", "Large", "Budget", "Deluxe")
    ],
    columns=["item_id", "title", "description"],
)
NEW = pd.DataFrame(
    [(topic, f"Article {n + 1}", text) for n, (topic, text) in enumerate(DESCRIPTIONS.items())],
    columns=KNOWN.columns,
)
ITEMS = pd.concat([KNOWN, NEW], ignore_index=True)
_random = np.random.default_rng(0)
LOG = pd.DataFrame(
    [
        (f"{topic} fan {n}", item_id)
        for topic in THINGS
        for n in range(40)
        for item_id in _random.choice([i for i in KNOWN.item_id if i.startswith(topic)], 8, False)
    ],
    columns=["user_id", "item_id"],
)


def share_of_right_picks(lists):
    picks = lists[lists["rank"] == 1]
    return (picks.item_id == picks.user_id.str.split().str[0]).sum() / LOG.user_id.nunique()


@pytest.fixture(autouse=True, scope="module")
def own_vector_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        caches = tmp_path_factory.mktemp("caches")
        patch.setattr("firstlight.tasks.features.text.cache.user_cache", lambda: caches)
        yield


@pytest.fixture(scope="module")
def downloaded():
    return TextModel.named(EXAMPLE).folder()


@pytest.fixture
def folder(downloaded, tmp_path):
    """A folder of links to the encoder's files, which a test may add to."""
    return shutil.copytree(downloaded, tmp_path / "encoder", copy_function=os.symlink)


@pytest.fixture(scope="module")
def model():
    return Recommender(text_model=EXAMPLE).fit(LOG, ITEMS)


@pytest.fixture(scope="module")
def plain():
    return Recommender().fit(LOG, ITEMS)


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (None, "there is no folder"),
        (["tokenizer.json", "model.safetensors"], "has no ONNX file"),
        (["model.onnx"], "has no tokenizer.json"),
        (["model.onnx", "tokenizer.json"], "does not work as a sentence encoder"),
    ],
)
def test_a_folder_that_is_no_encoder_is_refused(tmp_path, names, message):
    for name in names or ():
        write_json(tmp_path / "encoder" / name, "rubbish")

    with pytest.raises(InputError, match=message):
        SentenceEncoder(TextModel.named(str(tmp_path / "encoder")).folder())


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)

    with pytest.raises(InputError, match=r"firstlight\[text\]"):
        TextModel.named(EXAMPLE)


def test_a_folder_starts_from_the_base_folder_and_a_name_stays(tmp_path):
    (tmp_path / "models" / "small").mkdir(parents=True)

    def anchored(source):
        return Settings(base_folder=tmp_path, text_model=source).anchored().text_model

    assert anchored("models/small") == str(tmp_path / "models" / "small")
    assert anchored(EXAMPLE) == EXAMPLE


def test_the_flag_is_suggested_only_where_text_carries_the_model(plain):
    by_topic = ITEMS.assign(topic=ITEMS.item_id.str.split().str[0])

    assert any(EXAMPLE in note for note in plain.notes)
    assert not any(EXAMPLE in note for note in Recommender().fit(LOG, by_topic).notes)


@pytest.mark.slow
@pytest.mark.parametrize("network", ["model.onnx", "model_quantized.onnx"])
def test_a_vector_depends_on_neither_its_batch_nor_the_threads(downloaded, tmp_path, network):
    hub = text_library("huggingface_hub")
    (tmp_path / network).symlink_to(hub.hf_hub_download(EXAMPLE, f"onnx/{network}"))
    (tmp_path / files.TOKENIZER).symlink_to(downloaded / files.TOKENIZER)
    encoder = SentenceEncoder(tmp_path)
    texts = [*KNOWN.title[::3], *(text * n for text in DESCRIPTIONS.values() for n in (1, 20))]

    with limited_to(ResourceSettings(threads=3)):
        together = encoder.encode(texts)
    np.testing.assert_array_equal(together, np.vstack([encoder.encode([each]) for each in texts]))


@pytest.mark.slow
def test_the_models_own_length_limit_and_pooling_are_followed(folder):
    texts = ["one two three four", "one two three five", "one two six"]
    write_json(folder / files.SENTENCE_CONFIG, {"max_seq_length": 5})  # [CLS] and [SEP] are two
    by_mean = SentenceEncoder(folder).encode(texts)
    write_json(folder / files.POOLING_CONFIG, {"pooling_mode_cls_token": True})
    by_first = SentenceEncoder(folder).encode(texts)
    write_json(folder / files.MODULES, [{"type": "sentence_transformers.models.Dense"}])

    assert (by_mean[0] == by_mean[1]).all()
    assert by_mean[0] @ by_mean[2] < 0.99
    assert by_mean[0] @ by_first[0] < 0.9
    with pytest.raises(InputError, match="a step, Dense, that its ONNX file leaves out"):
        SentenceEncoder(folder)


@pytest.mark.slow
def test_a_description_matches_old_items_that_have_only_titles(model, plain):
    lists = model.recommend()
    is_right = lists.item_id == lists.user_id.str.split().str[0]
    is_alike = lists.reason.str.startswith("Described much like ")

    assert share_of_right_picks(plain.recommend()) < 0.5
    assert share_of_right_picks(lists) > 0.95
    assert is_alike[is_right].any()
    assert not is_alike[~is_right].any()


@pytest.mark.slow
def test_the_flow_a_saved_model_and_arrivals_give_the_same_rows(model, run_pipeline, tmp_path):
    def lists(run):
        return pd.read_parquet(run / "recommendations.parquet").drop(columns="run_id")

    run = run_pipeline(LOG, ITEMS, text_model=EXAMPLE)
    scored = run_pipeline(LOG, ITEMS, model=run / "model", out=tmp_path / "scored")
    Recommender(text_model=EXAMPLE).fit(LOG, KNOWN).save(tmp_path / "saved")
    arrivals = Recommender.load(tmp_path / "saved").recommend(new_items=NEW)

    expected = model.recommend().drop(columns="run_id")
    pd.testing.assert_frame_equal(lists(run), expected, check_exact=True)
    pd.testing.assert_frame_equal(lists(scored), expected, check_exact=True)
    pd.testing.assert_frame_equal(arrivals.drop(columns="run_id"), expected, atol=1e-4)


@pytest.mark.slow
def test_the_groups_and_the_papers_neighbours_stay_as_they_are(model, plain, tmp_path):
    def content(fitted, name):
        fitted.save(tmp_path / name)
        parts = ("known/groups", "known/neighbours", "neighbours", "placement")
        paths = sorted(path for part in parts for path in (tmp_path / name / part).rglob("*.*"))
        return [path.read_bytes() for path in paths]

    assert content(model, "with") == content(plain, "without") != []


@pytest.mark.slow
def test_a_saved_model_says_which_encoder_it_needs(folder, tmp_path):
    write_json(folder / files.SENTENCE_CONFIG, {"max_seq_length": 100})
    fitted = Recommender(text_model=folder).fit(LOG, ITEMS)
    fitted.save(tmp_path / "saved")
    moved = folder.rename(tmp_path / "moved")
    unseen = NEW.assign(title="Never encoded")
    script = "import sys; from firstlight.tasks import Recommender as R; m = R.load(sys.argv[1]); "
    script += "print(len(m.recommend())); m.recommend(new_items=[{'item_id': 1, 'title': 'Tea'}])"

    elsewhere = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "saved"],
        capture_output=True,
        text=True,
        env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)},
    )
    assert int(elsewhere.stdout) == len(fitted.recommend())
    assert f"encoder {folder}, which is not on this machine" in elsewhere.stderr
    assert len(Recommender.load(tmp_path / "saved", text_model=moved).recommend(new_items=unseen))
    write_json(moved / files.SENTENCE_CONFIG, {"max_seq_length": 50})
    with pytest.raises(InputError, match="differ from those of the encoder"):
        Recommender.load(tmp_path / "saved", text_model=moved)


@pytest.mark.slow
def test_the_hub_is_asked_only_for_a_model_that_is_named_and_not_here(downloaded, monkeypatch):
    here = TextModel.named(EXAMPLE)
    monkeypatch.setattr(files, "_download", lambda *_: pytest.fail("The hub was asked."))

    assert TextModel.named(EXAMPLE) == here
    with pytest.raises(InputError, match=f"Set --text-model to {EXAMPLE} to download it"):
        TextModel(EXAMPLE, "0" * 40, here.digest).folder()
