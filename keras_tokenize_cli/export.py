"""`keras-tokenize export`."""

import argparse
import json
import re
import shlex
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_tokenize.serving import draft_folders
from keras_tokenize.serving.batching_params import SERVER_FLAGS
from keras_tokenize.serving.export import export
from keras_tokenize.serving.export_folder import read_meta_graph
from keras_tokenize.serving.publishing import check_destination
from keras_tokenize_cli.loading import load_tokenizer
from keras_tokenize_cli.terminal import note_doubtful_drafts, say


def run(args: argparse.Namespace) -> int:
    check_destination(args.folder, args.overwrite)
    tok = load_tokenizer(args)
    folder = Path(args.folder).resolve()
    export(tok, folder, overwrite=args.overwrite)
    note_doubtful_drafts(draft_folders.sweep(folder.parent))
    say(f"Exported to {args.folder}")
    signatures = read_meta_graph(folder).signature_def
    for name in sorted(signatures, key=lambda name: (name != "serving_default", name)):
        if not name.startswith("__"):
            say(name)
            say(f"  in:  {_tensors(signatures[name].inputs)}")
            say(f"  out: {_tensors(signatures[name].outputs)}")
    docker, curl = _commands(folder)
    print("\nServe it with batching, under the settings in its batching_params.pbtxt:")
    say(f"  {shlex.join([*docker, *SERVER_FLAGS])}")
    print("Or serve it without, and send a request:")
    for command in (docker, curl):
        say(f"  {shlex.join(command)}")
    return 0


def _tensors(infos: Any) -> str:
    return ", ".join(
        f"{name} {tf.as_dtype(info.dtype).name}{tf.TensorShape(info.tensor_shape).as_list()}"
        for name, info in sorted(infos.items())
    )


def _commands(folder: Path) -> list[list[str]]:
    """The commands that serve `folder` and send it a request.

    TF Serving looks for versions in numbered folders, so any other folder is mounted as version 1.
    """
    is_version = folder.name.isascii() and folder.name.isdigit()
    base = folder.parent if is_version else folder
    name = re.sub(r"[^\w-]+", "_", base.name, flags=re.ASCII) or "model"
    mount = f"{base}:/models/{name}{'' if is_version else '/1'}:ro"
    docker = ["docker", "run", "--rm", "-p", "127.0.0.1:8501:8501", "-v", mount]
    request = json.dumps({"instances": ["Hello world"]})
    return [
        [*docker, "-e", f"MODEL_NAME={name}", "tensorflow/serving"],
        ["curl", "-d", request, f"http://localhost:8501/v1/models/{name}:predict"],
    ]
