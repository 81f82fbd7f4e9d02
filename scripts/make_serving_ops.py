"""Writes keras_tokenize/data/serving_ops.json: the ops that every TF Serving since 2.18 can run.

    pip install --no-deps --target tf-2.18 tensorflow-cpu==2.18.0
    python -m scripts.make_serving_ops SERVING_CLONE TEXT_CLONE tf-2.18 [--check]

The clones are of github.com/tensorflow/serving and github.com/tensorflow/text, with their tags.
The server links all of TensorFlow's core, whose ops the 2.18 wheel lists, and the `ops_lib` target
of the TF Text release that its workspace names.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support.served import registered_ops

OUTPUT = Path(__file__).parent.parent / "keras_tokenize/data/serving_ops.json"
OLDEST = (2, 18)
# Their kernels need a Python interpreter, or XLA, which the server disables.
UNRUNNABLE = re.compile(r"(Eager)?PyFunc.*|Xla.*|_.*")


def git(clone, *arguments):
    return subprocess.check_output(["git", "-C", clone, *arguments], text=True)


def text_releases(serving):
    """The TF Text tag that each server release links."""
    for tag in git(serving, "tag").split():
        if re.fullmatch(r"\d+\.\d+\.\d+", tag) and tuple(map(int, tag.split("."))) >= OLDEST:
            build = git(serving, "show", f"{tag}:tensorflow_serving/model_servers/BUILD")
            for target in ("//tensorflow/core:tensorflow", "//tensorflow_text:ops_lib"):
                if f'{target}"' not in build:
                    sys.exit(f"TF Serving {tag} does not link {target}.")
            workspace = git(serving, "show", f"{tag}:tensorflow_serving/workspace.bzl")
            yield "v" + re.search(r'strip_prefix = "text-([\d.]+)"', workspace)[1]


def text_ops(text, tag):
    def read(path):
        return git(text, "show", f"{tag}:tensorflow_text/{path}")

    def rule(name):
        return re.search(rf'^    name = "{name}",.*?^\)', build, re.S | re.M)[0]

    build, names = read("BUILD"), set()
    for library in re.findall(r'":(\w+)_cc"', rule("ops_lib")):
        for path in re.findall(r'"/*(?:tensorflow_text[/:])?(core/ops[/:]\w+\.cc)"', rule(library)):
            source = read(path.replace(":", "/"))
            names.update(re.findall(r'REGISTER_OP\("(.+?)"\)', source))
            # Ops that TF Lite shares are named in their kernel's template.
            for kernel in re.findall(r'"tensorflow_text/(core/kernels/\w+\.h)"', source):
                for template in re.findall(r'"tensorflow_text/(\S+template\.h)"', read(kernel)):
                    names.update(re.findall(r'kOpName\[\] = "(.+?)"', read(template)))
    return names


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("serving", "text", "tensorflow"):
        parser.add_argument(name)
    parser.add_argument("--check", action="store_true", help="compare instead of writing")
    args = parser.parse_args()
    core = (name for name in registered_ops(args.tensorflow) if not UNRUNNABLE.fullmatch(name))
    text = set.intersection(*(text_ops(args.text, tag) for tag in set(text_releases(args.serving))))
    contents = json.dumps({"tensorflow": sorted(core), "tensorflow_text": sorted(text)}) + "\n"
    if not args.check:
        OUTPUT.write_text(contents)
    elif OUTPUT.read_text() != contents:
        sys.exit(f"{OUTPUT.name} differs from what the sources give.")


if __name__ == "__main__":
    main()
