"""The Hub's keywords. Its client reads the address once, so those tests run in a new process."""

import json
import os
import subprocess
import sys

import pytest
import tokenizers

import keras_tokenize as kt
from tests.support import local_hub, small_files
from tests.support.commands import assert_mistake, run

TOKEN = "hf_madeUpForThisTest"
TEXT = "the statement"

_USER = """
import contextlib, json, sys, traceback, urllib.request
import keras_tokenize as kt
from keras_tokenize.verify import verify
from keras_tokenize_cli.main import main

address, token, text = sys.argv[1:]
where = {"subfolder": "tokenizer", "cache_dir": "cache"}
for attempt in [{"token": token[:-1]}, {"token": token[:-1] + "\\n."}, {"local_files_only": True}]:
    try:
        kt.from_pretrained("some/model", **where, **attempt)
    except OSError:
        traceback.print_exc()
tok = kt.from_pretrained("some/model", token=token, **where)
print(json.dumps(tok(text).numpy().tolist()))
tok.save_pretrained("kept/folder")
kt.export(tok, "kept/export")
print(tok.get_config(), tok.spec, file=sys.stderr)
flags = ["--subfolder=tokenizer", "--cache-dir=cache"]
main(["encode", "some/model", text, "--json", "--token", token, *flags])

with contextlib.suppress(OSError):
    urllib.request.urlopen(f"{address}/offline-from-here")
main(["encode", "some/model", text, "--json", "--local-files-only", *flags])
assert verify("kept/export", "some/model", local_files_only=True, **where)
"""


@pytest.fixture
def model(tmp_path):
    """Stable Diffusion's layout, and the ids of `TEXT`."""
    (folder := tmp_path / "model/tokenizer").mkdir(parents=True)
    small_files.write_vocabulary_files(folder, "bytes")
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "GPT2Tokenizer"}')
    (folder.parent / "config.json").write_text("not the tokenizer's")
    reference = tokenizers.ByteLevelBPETokenizer(*small_files.byte_pairs())
    return folder.parent, reference.encode(TEXT).ids


def test_a_gated_model_in_a_subfolder(model, tmp_path):
    folder, ids = model
    files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}
    files |= {"tokenizer/deeper/other.model": b"unwanted", "unet/config.json": b"{}"}
    with local_hub.serving(files, TOKEN) as (address, requests):
        variables = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "home"), "no_proxy": "*"}
        done = subprocess.run(
            [sys.executable, "-c", _USER, address, TOKEN, TEXT],
            env=os.environ | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    first, *commands = map(json.loads, done.stdout.splitlines())
    assert [first, *(line["ids"] for line in commands)] == [ids] * 3
    assert requests[-1] == "/offline-from-here"
    fetched = {path.split(local_hub.COMMIT)[-1] for path in requests if "/resolve/" in path}
    assert fetched == {f"/tokenizer/{path.name}" for path in (folder / "tokenizer").iterdir()}
    assert done.stderr.count("pass token=") == 2
    assert "without local_files_only" in done.stderr
    assert not list(tmp_path.glob("home/**/models--*"))
    kept = [path.read_bytes() for path in (tmp_path / "kept").rglob("*") if path.is_file()]
    assert not any(TOKEN[:-1].encode() in data for data in [*kept, done.stderr.encode()])


def test_a_local_subfolder(model):
    folder, ids = model
    tok = kt.from_pretrained(folder, subfolder="tokenizer", token=TOKEN, local_files_only=True)
    assert tok(TEXT).numpy().tolist() == ids
    assert_mistake(run("encode", folder, TEXT, "--subfolder=other"), "no subfolder 'other'")
    with pytest.raises(ValueError, match="`subfolder` needs"):
        kt.from_pretrained(folder / "config.json", subfolder="tokenizer")
