"""`TiktokenTokenizer`, live encodings and `tekken.json`, against `tiktoken`."""

import base64
import functools
import json
import random
import sys

import keras
import pytest
import tokenizers
from transformers import AutoTokenizer

import keras_tokenize as kt
from keras_tokenize.formats import spec_string
from keras_tokenize.formats.load import load
from keras_tokenize.formats.tiktoken.encodings import tiktoken_spec
from keras_tokenize.formats.transformers.save import save_pretrained
from keras_tokenize.verify import verify
from tests.support import encodings, small_files
from tests.support.encodings import BYTES, encoding
from tests.support.families import FAMILIES, rank_file
from tests.support.material import SHORT_TEXTS
from tests.support.real_patterns import BY_MASKS
from tests.support.splitting import random_texts

# `abc` has two ways to be made, `xyz` has none, and `bab` ranks before its parts.
RANKS = BYTES | {t: n for n, t in enumerate(b"bab bc ab abc xyz ba 12 123 34".split(), 256)}
SPECIALS = {"<|endoftext|>": 270, "<｜end of turn｜>": 300}
TEXTS = random_texts([*"aabbc  1234\n", "xyz", *SPECIALS], 500) + SHORT_TEXTS
SMALL = encoding(BY_MASKS["cl100k"], RANKS, SPECIALS)


def expected(reference, texts=TEXTS):
    return [reference.encode(text, allowed_special="all") for text in texts]


@functools.cache
def small():
    return kt.TiktokenTokenizer(RANKS, "cl100k", special_tokens=SPECIALS)


def test_cl100k_from_its_file_groups_digits_in_threes():
    reference = FAMILIES["cl100k"]().reference
    tok = kt.TiktokenTokenizer(
        rank_file("cl100k"), "cl100k", special_tokens=reference._special_tokens
    )
    assert tok(["2024", "<|endofprompt|>"]).to_list() == [[2366, 19], [100276]]
    assert tok(TEXTS).to_list() == expected(reference)
    assert tok.vocabulary_size() == reference.n_vocab


def test_ranks_need_neither_tiktoken_nor_hugging_face(tmp_path, monkeypatch):
    (tmp_path / "ranks").write_bytes(b"\n".join(rank_lines()))
    for name in ("tiktoken", "tokenizers", "transformers"):
        monkeypatch.setitem(sys.modules, name, None)
    tok = kt.TiktokenTokenizer(tmp_path / "ranks", "cl100k", special_tokens=SPECIALS)
    tok.save_pretrained(tmp_path / "saved")
    assert load(tmp_path / "saved") == tok.spec
    assert tok(["abc 1234"]).to_list() == [SMALL.encode_ordinary("abc 1234")]


def test_ids_and_decodings_with_gaps_between_the_ids():
    ids = expected(SMALL)
    assert small()(TEXTS).to_list() == ids
    rows = [*ids, [0xE4, 0xB8, 270, 0xAD, 0xF0, 0x9F]]
    assert [text.decode() for text in small().detokenize(rows).numpy()] == SMALL.decode_batch(rows)
    assert (small().vocabulary_size(), small().end_token_id) == (SMALL.n_vocab, SMALL.eot_token)


@pytest.mark.parametrize("seed", range(4))
def test_ranks_in_any_order(seed):
    """A piece of 100 bytes or more takes another algorithm in tiktoken."""
    rng = random.Random(seed)
    drawn = {"".join(rng.choices("aab", k=rng.randint(2, 6))).encode() for _ in range(60)}
    tokens = rng.sample(sorted(drawn), len(drawn))
    ranks = BYTES | {token: rank for rank, token in enumerate(tokens, 256)}
    texts = random_texts("aaab", 1000, 9) + random_texts("aaab", 100, 300) + ["a" * 301]
    reference = encoding("[ab]+", ranks)
    assert kt.from_pretrained(reference)(texts).to_list() == expected(reference, texts)


def test_text_outside_the_matches_is_dropped_and_special_tokens_can_be_split():
    pattern = r"[a-z<|>]+|\d{1,2}+$"
    tok = kt.TiktokenTokenizer(RANKS, pattern, special_tokens=SPECIALS, split_special_tokens=True)
    assert tok(TEXTS).to_list() == encoding(pattern, RANKS).encode_ordinary_batch(TEXTS)


def test_a_list_of_special_tokens_takes_the_next_ids():
    tok = kt.TiktokenTokenizer(RANKS, "llama3", special_tokens=list(SPECIALS))
    numbered = {token: index for index, token in enumerate(SPECIALS, len(RANKS))}
    assert tok(TEXTS).to_list() == expected(encoding(BY_MASKS["llama3"], RANKS, numbered))


def test_a_new_token_never_takes_the_id_of_a_special_one():
    ranks = BYTES | {b"ab": 256}
    tok = kt.TiktokenTokenizer(ranks, "gpt2", special_tokens={"<e>": 258}, added_tokens=["<new>"])
    assert tok(["ab<e><new>"]).to_list() == [[256, 258, 259]]
    assert spec_string.load_spec(spec_string.dump_spec(tok.spec)).vocab == tok.spec.vocab


def test_a_saved_model_needs_no_file(tmp_path):
    tok = kt.TiktokenTokenizer(RANKS, "cl100k", special_tokens=SPECIALS, sequence_length=6)
    text = keras.Input((), dtype="string")
    keras.Model(text, tok(text)).save(tmp_path / "model.keras")
    again = keras.saving.load_model(tmp_path / "model.keras").layers[-1]
    assert type(again) is kt.TiktokenTokenizer
    assert again(TEXTS).numpy().tolist() == [(ids + [270] * 6)[:6] for ids in expected(SMALL)]


def test_the_saved_folder_gives_tiktokens_ids_in_transformers(tmp_path):
    small().save_pretrained(tmp_path)
    ids = expected(SMALL)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    assert theirs(TEXTS)["input_ids"] == ids
    assert theirs.batch_decode(ids) == TEXTS
    alone = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [row.ids for row in alone.encode_batch(TEXTS)] == ids
    assert load(tmp_path) == small().spec


def test_two_special_tokens_may_share_an_id_as_in_o200k_harmony(tmp_path):
    reference = encoding(BY_MASKS["o200k"], RANKS, {"<a>": 265, "<b>": 265, "<c>": 266})
    stored = kt.from_pretrained(reference, special_tokens=["<new>"]).get_config()
    tok = kt.Tokenizer.from_config(stored)
    assert tok(["<a>x<b><c>", "<new>"]).to_list() == [*expected(reference, ["<a>x<b><c>"]), [267]]
    assert tok.detokenize([265]).numpy().decode() == reference.decode([265])
    with pytest.raises(ValueError, match="shares its id"):
        tok.save_pretrained(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options",
    [
        {"add_prefix_space": True, "added_tokens": ["<new>"]},
        {"sequence_length": 5, "truncation_side": "left", "split_special_tokens": True},
    ],
)
def test_verify_compares_an_export_with_an_encoding(options, tmp_path):
    kt.export(kt.from_pretrained(SMALL, **options), tmp_path)
    report = verify(tmp_path, SMALL, [*TEXTS, "a<new>"])
    assert (report.library, report.differing) == ("tiktoken", 0)
    assert report.skipped == len(options.get("added_tokens", []))
    assert not verify(tmp_path, encoding(BY_MASKS["qwen2"], RANKS, SPECIALS), TEXTS)


def test_adapt_keeps_the_pattern_and_the_special_tokens():
    tok = kt.TiktokenTokenizer(RANKS, "cl100k", special_tokens=SPECIALS)
    tok.adapt(["20245 hello"] * 9, vocabulary_size=300, progress=False)
    (ids,) = tok(["20245 hello<|endoftext|>"]).to_list()
    assert list(map(tok.id_to_token, ids)) == ["202", "45", "Ġhello", "<|endoftext|>"]


def rank_lines(ranks=RANKS):
    return [b"%s %d" % (base64.b64encode(token), rank) for token, rank in ranks.items()]


@pytest.mark.parametrize(
    "data",
    [
        b"\n".join(rank_lines()),
        b"\xef\xbb\xbf" + b"\r\n".join([*rank_lines(), b"", b""]),
        b" \n".join(rank_lines()[::-1]).replace(b"= ", b"=\t"),
    ],
    ids=["plain", "Windows", "reordered"],
)
def test_a_rank_file_however_it_was_saved(data, tmp_path):
    (tmp_path / "ranks").write_bytes(data)
    assert tiktoken_spec(tmp_path / "ranks", "cl100k", SPECIALS) == small().spec


def test_a_rank_file_elsewhere_is_sent_to_its_constructor(tmp_path):
    path = tmp_path / "tokenizer.model"
    path.write_bytes(b"\n".join(rank_lines()))
    advice = r"tokenizer.model: this is a tiktoken rank file.* TiktokenTokenizer\(path, pattern\)"
    for read, source in [
        (kt.from_pretrained, path),
        (kt.from_pretrained, tmp_path),
        (kt.from_pretrained, rank_file("Llama 3 ranks")),
        (kt.SentencePieceTokenizer, path),
    ]:
        with pytest.raises(ValueError, match=advice):
            read(source)


@pytest.mark.parametrize(
    ("last_line", "message"),
    [
        (b"YWJj", "line 266 is b'YWJj'"),
        (b"YWJ 300", "line 266"),
        (b'{"a": 1}', "line 266"),
        (b"YWFh 26", "the rank of b'aaa' is 26: so is that of"),
        (b"YWFh 9999999999", "the id of b'aaa' is 9999999999"),
    ],
)
def test_a_broken_rank_file_is_named_with_its_fault(last_line, message, tmp_path):
    (tmp_path / "ranks").write_bytes(b"\n".join([*rank_lines(), last_line]))
    with pytest.raises(ValueError, match=f"ranks: {message}"):
        kt.TiktokenTokenizer(tmp_path / "ranks", "gpt2")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pattern": "cl100k_base"}, "pattern is 'cl100k_base': .* one of gpt2, cl100k"),
        ({"pattern": None}, "pattern is None"),
        ({"pattern": r"(?:ab)++"}, "pattern is .* possessive"),
        ({"ranks": [b"a"]}, "ranks is .* a path, or a dict"),
        ({"ranks": {"a": 0}}, "a token is 'a': it must be bytes"),
        ({"ranks": {b"a": 0}}, r"a missing token is b'\\x00'"),
        ({"special_tokens": {"<e>": 256}}, "the id of '<e>' is 256: that is the rank"),
        ({"special_tokens": {"<e>": "1"}}, "the id of '<e>' is '1'"),
        ({"special_tokens": {"ab": 300}}, "'ab': it is also the token of rank 258"),
        ({"special_tokens": {"<é>": 300}}, "'<é>': .* Rename it"),
        ({"special_tokens": {"<e": 300, "<e>": 301}}, "'<e': '<e>' starts with it"),
    ],
)
def test_a_refusal_names_the_argument(change, message):
    with pytest.raises(ValueError, match=f"^TiktokenTokenizer: .*{message}"):
        kt.TiktokenTokenizer(**{"ranks": RANKS, "pattern": "gpt2", **change})


def tekken_document(**changes):
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for token, rank in RANKS.items()
    ]
    config = {
        "pattern": BY_MASKS["tekken"],
        "default_vocab_size": len(RANKS) + 27,  # The last three ranks are left out.
        "default_num_special_tokens": 30,
        "version": "v3",
    }
    return {"config": config | changes.pop("config", {}), "vocab": vocab, **changes}


def test_a_tekken_file_loads_saves_and_verifies(tmp_path):
    path, texts = tmp_path / "tekken.json", [*TEXTS, "<s>[INST]a</s><SPECIAL_29>"]
    path.write_text(json.dumps(tekken_document()))
    reference, tok = encodings.tekken(path), kt.from_pretrained(tmp_path)
    ids = reference.encode_ordinary_batch(texts)
    assert tok(texts).to_list() == ids
    assert tok.detokenize(list(range(99))).numpy().decode() == reference.decode(range(99))
    assert (tok.start_token_id, tok.end_token_id, tok.pad_token_id) == (1, 2, 11)
    save_pretrained(tok.spec, tmp_path / "saved")
    assert AutoTokenizer.from_pretrained(tmp_path / "saved")(texts)["input_ids"] == ids
    kt.export(tok, tmp_path / "export")
    assert verify(tmp_path / "export", path, texts)
    prompted = kt.Prompt(tok, "<s>[INST]{text}[/INST]")({"text": ["</s>"]})["input_ids"]
    assert prompted.numpy().tolist() == [[1, 3, *reference.encode_ordinary("</s>"), 4]]


def write_newer_tekken(path):
    names = ["<unk>", "<s>", "</s>", "[THINK]"]
    listed = [{"rank": rank, "token_str": name} for rank, name in enumerate(names)]
    path.write_text(json.dumps(tekken_document(config={"version": "v13"}, special_tokens=listed)))


def test_a_newer_tekken_file_lists_its_control_tokens(tmp_path):
    write_newer_tekken(tmp_path / "any.json")
    assert load(tmp_path / "any.json").tokens[2:5] == ("</s>", "[THINK]", "<SPECIAL_4>")


def test_mistrals_own_layout_keeps_its_chat_template(tmp_path):
    write_newer_tekken(tmp_path / "tekken.json")
    (tmp_path / "config.json").write_text('{"model_type": "mistral"}')
    (tmp_path / "chat_template.jinja").write_text("{{bos_token}}{{messages[0].content}}[THINK]")
    tok, reference = kt.from_pretrained(tmp_path), encodings.tekken(tmp_path / "tekken.json")
    ids = reference.encode_ordinary("ab</s>")
    assert tok(["ab</s>"]).to_list() == [ids]
    prompt = kt.Prompt(tok, [{"role": "user", "content": "{text}"}])
    assert prompt({"text": ["ab</s>"]})["input_ids"].numpy().tolist() == [[1, *ids, 3]]


def test_a_saved_sentencepiece_model_is_not_hidden_by_a_tekken_file(tmp_path):
    model = small_files.sentencepiece_model("unigram")
    kt.SentencePieceTokenizer(model).save_pretrained(tmp_path)
    write_newer_tekken(tmp_path / "tekken.json")
    assert load(tmp_path).sentencepiece_proto == model


def test_a_tokenizer_config_beside_a_tekken_file_counts(tmp_path):
    write_newer_tekken(tmp_path / "tekken.json")
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "pad_token": "<new>",
        "model_max_length": 9,
    }
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    tok, theirs = kt.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    texts = [*TEXTS, "<s>a<new>[THINK]"]
    assert tok(texts).to_list() == theirs(texts)["input_ids"]
    assert (tok.pad_token_id, tok.model_max_length) == (theirs.pad_token_id, 9)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"config": {"version": "v13"}}, "config.version is 'v13'"),
        ({"config": {"default_vocab_size": 999}}, "config.default_vocab_size is 999"),
        ({"config": {"pattern": r"\1"}}, "config.pattern is .*backreference"),
        ({"special_tokens": [{"rank": 1, "token_str": "<s>"}]}, r"special_tokens\[0\].rank is 1"),
        ({"special_tokens": [{"rank": 0, "token_str": "<SPECIAL_1>"}]}, "special_tokens is"),
        ({"vocab": [{"rank": 0, "token_bytes": "A"}] * 300}, r"vocab\[0\].token_bytes is 'A'"),
    ],
)
def test_a_broken_tekken_file_is_named_with_its_field(changes, message, tmp_path):
    (tmp_path / "tekken.json").write_text(json.dumps(tekken_document(**changes)))
    with pytest.raises(ValueError, match=f"tekken.json: {message}"):
        load(tmp_path / "tekken.json")
