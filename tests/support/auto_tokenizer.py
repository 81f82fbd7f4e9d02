"""What `AutoTokenizer` makes of folders, in the installed release and in release 4.

The two releases cannot share a process, so release 4 runs this file as a script.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

_RELEASE_4 = ["transformers==4.57.6", "tokenizers==0.22.2", "huggingface_hub==0.36.2", "requests"]


def describe(folder, texts):
    """Each text's ids, offsets and decodings, a pair, and the settings. `None` if it fails."""
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    try:
        tok = AutoTokenizer.from_pretrained(folder)
    except Exception:
        return None
    batch = tok(texts, return_offsets_mapping=True)
    pair = tok(*texts[:2], return_token_type_ids=True)
    decode = PreTrainedTokenizerFast.decode
    return {
        "ids": batch["input_ids"],
        "offsets": [list(map(list, row)) for row in batch["offset_mapping"]],
        "decoded": [decode(tok, ids) for ids in batch["input_ids"]],
        "plain": [decode(tok, ids, skip_special_tokens=True) for ids in batch["input_ids"]],
        "pair": [pair["input_ids"], pair["token_type_ids"]],
        "size": len(tok.get_vocab()),
        "pad": tok.pad_token_id,
        "sides": [tok.padding_side, tok.truncation_side],
        "max_length": tok.model_max_length if tok.model_max_length < 1e12 else None,
        "chat_template": tok.chat_template,
    }


def describe_in_release_4(folders, texts):
    from tests.support.families import installed_apart

    variables = {"PYTHONPATH": str(installed_apart(_RELEASE_4)), "USE_TF": "0", "USE_FLAX": "0"}
    done = subprocess.run(
        [sys.executable, "-P", Path(__file__)],
        input=json.dumps([list(map(str, folders)), texts]),
        env=os.environ | variables | {"USE_TORCH": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    version, descriptions = json.loads(done.stdout.splitlines()[-1])
    assert version.startswith("4.57")
    return descriptions


if __name__ == "__main__":
    import transformers

    folders, texts = json.load(sys.stdin)
    print(json.dumps([transformers.__version__, [describe(folder, texts) for folder in folders]]))
