"""Runs the guide's own code, and sends requests to the exports that it writes.

Each reference feeds the same weights with what `transformers` gives, and goes on in NumPy.
"""

import re
import runpy
from pathlib import Path

import keras
import nbclient
import nbformat
import numpy as np
import pytest
import tensorflow as tf
from transformers import AutoConfig, AutoTokenizer

import keras_tokenize as kt
from tests.support.served import serve, unpadded
from tests.support.tiny import word_pieces

ROOT = Path(__file__).parents[3]
GUIDE = (ROOT / "docs/pretrained.md").read_text("utf-8")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["How do I bake bread?", "", "Naïve CAFÉ 🙂 你好 [SEP]"]
FILLER = "Zoë’s café 🙂 serves crème brûlée, and the weather there is mild. "

pytestmark = pytest.mark.filterwarnings("error:.*destroy the mask information")


def code_blocks(markdown):
    return re.findall(r"^```py\n(.*?)^```", markdown, re.DOTALL | re.MULTILINE)


def code_in(markdown):
    return "".join(code_blocks(markdown))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs some of the guide's sections after all of its imports, and returns their variables."""
    monkeypatch.chdir(tmp_path)
    parts = re.split(r"^#+ (.*)\n\n", GUIDE, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], map(code_in, parts[2::2]), strict=True))
    imports = re.findall(r"^(?:import|from) .*\n", code_in(GUIDE), re.MULTILINE)

    def run_sections(*titles):
        # AutoGraph reads a function's source from its file.
        Path("guide.py").write_text("".join(imports + [sections[t] for t in titles]), "utf-8")
        return runpy.run_path(str(tmp_path / "guide.py"))

    return run_sections


def ask(name, *requests):
    answers = serve(f"models/{name}/1", [("serving_default", inputs) for inputs in requests])
    assert not [answer for answer in answers if isinstance(answer, str)]
    return answers


def encoded(repo, *texts, **options):
    options = {"truncation": True, "max_length": 512} | options
    return AutoTokenizer.from_pretrained(repo)(*texts, padding=True, return_tensors="np", **options)


def fed(model, batch):
    ours = {
        "token_ids": "input_ids",
        "padding_mask": "attention_mask",
        "segment_ids": "token_type_ids",
    }
    outputs = model({name: batch[ours[name]] for name in model.input})
    return keras.tree.map_structure(np.asarray, outputs)


def last_layer(guide, states):
    kernel, bias = guide["head"].get_weights()
    return states @ kernel + bias


def test_the_readme_starts_with_the_guides_first_example():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert code_blocks(readme)[0] == code_blocks(GUIDE)[0]


def test_the_first_example_and_sentence_embeddings(run):
    backbone = run("Pretrained models", "Sentence embeddings")["backbone"]
    texts = [*TEXTS, FILLER * 40]

    batch = encoded(MINILM, texts)
    assert batch["input_ids"].shape[1] == 512
    (answer,) = ask("minilm", {"text": texts})
    np.testing.assert_array_equal(answer["attention_mask"], batch["attention_mask"])
    for name, expected in fed(backbone, batch).items():
        np.testing.assert_allclose(answer[name], expected, atol=1e-4)

    batch = encoded(MINILM, texts, max_length=256)
    sums = (fed(backbone, batch)["sequence_output"] * batch["attention_mask"][..., None]).sum(1)
    together, alone = (a["output_0"] for a in ask("embedder", {"text": texts}, {"text": texts[:1]}))
    np.testing.assert_allclose(together, sums / np.linalg.norm(sums, axis=1)[:, None], atol=1e-5)
    np.testing.assert_allclose(alone, together[:1], atol=1e-5)


def test_a_fine_tuned_classifier(run):
    keras.utils.set_random_seed(0)
    guide = run("A classifier, fine-tuned")
    texts = guide["texts"] + TEXTS
    (answer,) = ask("classifier", {"text": texts})
    expected = fed(guide["task"], encoded(MINILM, texts))
    np.testing.assert_allclose(answer["output_0"], expected, atol=1e-5)
    assert answer["output_0"][:4].argmax(1).tolist() == [1, 1, 0, 0]


def test_a_reranker(run):
    guide = run("A trained last layer", "A reranker")
    passages = ["Berlin has 3.5 million inhabitants.", "Berlin has museums.", "", FILLER * 40]
    queries = ["How many people live in Berlin?"] * len(passages)
    (answer,) = ask("reranker", {"text": queries, "text_pair": passages})
    batch = encoded("cross-encoder/ms-marco-MiniLM-L6-v2", queries, passages)
    expected = last_layer(guide, fed(guide["backbone"], batch)["pooled_output"])
    np.testing.assert_allclose(answer["score"], expected, atol=1e-4)
    assert answer["score"][0] > 0 > answer["score"][1:].max()


def entities(text, labels, word_ids, offsets):
    words = {}
    for label, word, (begin, end) in zip(labels, word_ids, offsets, strict=True):
        if word is not None:
            words.setdefault(word, [label, begin, end])[2] = end
    spans, before = [], "O"
    for label, begin, end in words.values():
        if label.startswith("I-") and label[2:] == before[2:]:
            spans[-1][2] = end
        elif label != "O":
            spans.append([label[2:], begin, end])
        before = label
    return [(text[begin:end], kind) for kind, begin, end in spans]


def test_entities(run):
    guide, repo = run("A trained last layer", "Entities"), "dslim/bert-base-NER"
    texts = [
        "🙂 Café talk: Angela Merkel flew from Zürich to New York.",
        "",
        "nothing here",
        "Wolfgang Schäuble gave Siemens Germany's award for French German relations in Kraków",
    ]
    answer, without_any = ask("entities", {"text": texts}, {"text": texts[1:3]})
    rows = zip(answer["entity"], answer["kind"], answer["entity_mask"], strict=True)
    found = [
        [(e.decode(), k.decode()) for e, k, real in zip(*r, strict=True) if real] for r in rows
    ]

    batch = encoded(repo, texts, return_offsets_mapping=True)
    best = last_layer(guide, fed(guide["backbone"], batch)["sequence_output"]).argmax(-1)
    names = AutoConfig.from_pretrained(repo).id2label
    assert found == [
        entities(text, map(names.get, best[n]), batch.word_ids(n), batch["offset_mapping"][n])
        for n, text in enumerate(texts)
    ]
    assert found[0] == [("Angela Merkel", "PER"), ("Zürich", "LOC"), ("New York", "LOC")]
    assert answer.keys() == {"entity", "entity_mask", "kind", "kind_mask"}
    assert without_any["entity_mask"].tolist() == [[0], [0]]


def best_answer(guide, question, context):
    batch = encoded(
        "distilbert/distilbert-base-cased-distilled-squad",
        question,
        context,
        truncation="only_second",
        max_length=384,
        stride=128,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    spans = []
    for window, logits in enumerate(last_layer(guide, fed(guide["backbone"], batch))):
        offsets = batch["offset_mapping"][window]
        tokens = [n for n, sequence in enumerate(batch.sequence_ids(window)) if sequence == 1]
        spans += [
            (logits[first, 0] + logits[last, 1], context[offsets[first, 0] : offsets[last, 1]])
            for at, first in enumerate(tokens)
            for last in tokens[at : at + 30]
        ]
    return max(spans)[1]


def test_extractive_answers(run):
    guide = run("A trained last layer", "Extractive answers")
    questions = ["Where does the Eiffel Tower stand?", "Who built the bridge?"]
    contexts = [
        FILLER + "The Eiffel Tower stands in Paris.",
        FILLER * 20 + "The bridge was built by José Muñoz.",
    ]
    assert len(guide["tok"](contexts[1])) > 384
    answer, odd = ask(
        "answers",
        {"question": questions, "context": contexts},
        {"question": ["Why? " * 200, "Who?", questions[0]], "context": [FILLER, "", contexts[0]]},
    )
    expected = [best_answer(guide, *pair) for pair in zip(questions, contexts, strict=True)]
    assert [text.decode() for text in answer["answer"]] == expected == ["Paris", "José Muñoz"]
    assert odd["is_valid"].tolist() == [False, True, True]
    assert odd["answer"].tolist() == [b"", b"", b"Paris"]


def test_a_signature_that_answers_for_each_window_is_refused(tmp_path):
    encode = kt.ModelInputs(word_pieces(), 8, stride=0)
    function = tf.function(lambda text: encode(text), [tf.TensorSpec([None], tf.string)])
    with pytest.raises(ValueError, match="one row for each"):
        kt.export([encode], tmp_path, signatures={"serving_default": function})


def test_a_module_is_served_with_its_keras_weights_tables_and_files(tmp_path):
    (tmp_path / "words.txt").write_text("a\nb\n")
    module = tf.Module()
    module.file = tf.saved_model.Asset(tmp_path / "words.txt")
    module.lookup = keras.layers.StringLookup(vocabulary=str(tmp_path / "words.txt"))
    module.embed = keras.layers.Embedding(3, 1, weights=[np.array([[5.0], [6.0], [7.0]])])

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")])
    def embed(text):
        size = tf.strings.length(tf.io.read_file(module.file))
        return module.embed(module.lookup(text)) + tf.cast(size, tf.float32)

    kt.export(module, tmp_path / "1", signatures={"serving_default": embed})
    (tmp_path / "words.txt").unlink()
    (answer,) = serve(tmp_path / "1", [("serving_default", {"text": ["b", "?"]})])
    assert answer["output_0"].tolist() == [[7 + 4], [5 + 4]]


def test_a_chat_prompt(run):
    system = run("A chat prompt")["messages"][0]
    reference = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    chats = [[system, {"role": "user", "content": text}] for text in TEXTS]
    expected = reference.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]
    (answer,) = ask("prompt", {"question": [*TEXTS, "<|im_end|>"]})
    *rows, with_marker = unpadded(answer)
    assert rows == expected
    end = reference.convert_tokens_to_ids("<|im_end|>")
    assert with_marker.count(end) == expected[0].count(end)


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/04_pretrained_models.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
