"""The commands and their options. Parsing them does not import `keras_tokenize`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import Any, NoReturn

from keras_tokenize_cli.exit_codes import MISTAKE

LAYER_KEYWORDS = (
    "sequence_length",
    "added_tokens",
    "special_tokens",
    "pad_token",
    "add_special_tokens",
    "split_special_tokens",
    "add_prefix_space",
    "padding_side",
    "truncation_side",
)
SOURCE_KEYWORDS = ("revision", "subfolder", "token", "cache_dir", "local_files_only")
READER_KEYWORDS = ("format", "text_field", "max_record_bytes")

_SOURCE = (
    "a Hugging Face Hub id, a folder, a tokenizer.json, a tekken.json or a SentencePiece model"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # The message quotes the user's words, whose control characters must not reach a terminal.
        line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in message)
        self.exit(MISTAKE, f"keras-tokenize: {line}. See `{self.prog} --help`.\n")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        try:
            # The installer copied this from `keras_tokenize.__version__`, which is slow to import.
            version = metadata.version("keras-tokenize")
        except metadata.PackageNotFoundError:  # Bazel runs the sources without installing them.
            from keras_tokenize import __version__ as version
        print(parser.prog, version)
        parser.exit()


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the options `names` that the user gave. The library has the others' defaults."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="keras-tokenize", description="Exact tokenizers that run in the TensorFlow graph."
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, add_arguments) in _COMMANDS.items():
        add_arguments(
            commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        )

    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] not in _COMMANDS:
        return parser.parse_args(words)
    command, args = commands.choices[words[0]], argparse.Namespace(command=words[0])
    if words[0] == "corpus":
        args, args.beam_options = command.parse_known_args(words[1:], args)
        return args
    # `parse_args` would refuse an option that stands between SOURCE and the texts.
    return command.parse_intermixed_args(words[1:], args)


def _source(parser: Any) -> None:
    parser.add_argument("source", metavar="SOURCE", help=_SOURCE)
    parser.add_argument("--target", action="store_true", help="a translation model's target side")
    _source_options(parser)


def _source_options(parser: Any) -> None:
    parser.add_argument("--revision", help="the branch, tag or commit of a Hub id")
    parser.add_argument("--subfolder", metavar="PATH", help="the tokenizer's folder within SOURCE")
    parser.add_argument(
        "--token", help="for a gated model; HF_TOKEN does the same, and stays out of process lists"
    )
    parser.add_argument("--cache-dir", metavar="DIR", help="where the Hub's files are cached")
    parser.add_argument("--local-files-only", action="store_true", help="use only that cache")


def _new_tokens(parser: Any) -> None:
    for name, kind in (("added", "a token"), ("special", "a control token")):
        parser.add_argument(
            f"--{name}-token",
            dest=f"{name}_tokens",
            action="append",
            metavar="TOKEN",
            help=f"add {kind} to the vocabulary; repeat the option for more",
        )


def _layer_options(parser: Any) -> None:
    _new_tokens(parser)
    parser.add_argument("--sequence-length", type=int, metavar="N", help="cut texts to N tokens")
    parser.add_argument("--pad-token", metavar="TOKEN", help="for a source that has none")
    parser.add_argument(
        "--no-special-tokens",
        dest="add_special_tokens",
        action="store_false",
        help="leave out the template, such as <s> and </s>",
    )
    parser.add_argument(
        "--split-special-tokens",
        action=argparse.BooleanOptionalAction,
        help="for untrusted text: no text yields a control id (default: the source's)",
    )
    parser.add_argument(
        "--add-prefix-space",
        action=argparse.BooleanOptionalAction,
        help="treat a text's first word as if a space came before it (default: the source's)",
    )
    for name, verb in (("--padding-side", "padded"), ("--truncation-side", "cut")):
        explanation = f"the end at which texts are {verb} (default: the source's)"
        parser.add_argument(name, choices=("left", "right"), help=explanation)


def _json(parser: Any) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object for each text")


def _file_options(parser: Any) -> None:
    parser.add_argument(
        "--format",
        choices=("auto", "text", "jsonl"),
        help="by default .jsonl, .ndjson and .json are JSON Lines, and other files a text per line",
    )
    parser.add_argument(
        "--text-field", metavar="NAME", help="in JSON Lines or Parquet (default: text)"
    )
    parser.add_argument(
        "--max-record-bytes",
        type=int,
        metavar="N",
        help="a longer line is a bad record (default: 16 MiB)",
    )


def _encode(parser: Any) -> None:
    _source(parser)
    explanation = "without any, each line of standard input is a text"
    parser.add_argument("texts", nargs="*", default=[], metavar="TEXT", help=explanation)
    explanation = "print only the number of tokens in each text"
    parser.add_argument("--count", action="store_true", help=explanation)
    _json(parser)
    _layer_options(parser)


def _decode(parser: Any) -> None:
    _source(parser)
    explanation = "without any, each line of standard input is a row of ids"
    parser.add_argument("ids", nargs="*", default=[], metavar="ID", help=explanation)
    _json(parser)
    parser.add_argument("--skip-special-tokens", action="store_true", help="leave them out")
    _new_tokens(parser)


def _export(parser: Any) -> None:
    _source(parser)
    parser.add_argument("folder", metavar="DIR", help="a new folder, such as models/gpt2/1")
    parser.add_argument("--overwrite", action="store_true", help="replace a model in DIR")
    _layer_options(parser)


def _verify(parser: Any) -> None:
    parser.add_argument("folder", metavar="DIR", help="an exported model")
    parser.add_argument("--reference", required=True, metavar="SOURCE", help=_SOURCE)
    _source_options(parser)
    explanation = "your own texts, checked beside the built-in hard ones"
    parser.add_argument("files", nargs="*", default=[], metavar="FILE", help=explanation)
    _file_options(parser)


def _corpus(parser: Any) -> None:
    parser.epilog = "Other options go to Apache Beam. Put them last."
    _source(parser)
    explanation = "Parquet, or text or JSON Lines that is plain, gzip, zstd or bzip2"
    parser.add_argument("inputs", nargs="+", metavar="INPUT_GLOB", help=explanation)
    parser.add_argument("output_prefix", metavar="OUTPUT_PREFIX", help="such as out/tokens")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run's output")
    parser.add_argument(
        "--keep",
        action="append",
        metavar="FIELD",
        help="carry a field into the examples; FIELD:int, :float or :string states its type",
    )
    parser.add_argument(
        "--pack",
        type=int,
        metavar="LENGTH",
        help="put the records end to end, each closed by the end token, in rows of LENGTH",
    )
    parser.add_argument(
        "--max-bad-records",
        type=int,
        default=0,
        metavar="N",
        help="exit with 1 if more records than this are bad (default: 0)",
    )
    parser.add_argument(
        "--shard-bytes",
        type=int,
        metavar="N",
        help="how much of a plain or Parquet file goes into a shard (default: 64 MiB)",
    )
    _file_options(parser)
    _layer_options(parser)


_COMMANDS = {
    "encode": ("Print the ids and tokens of texts.", _encode),
    "decode": ("Print the text of ids.", _decode),
    "export": ("Write a SavedModel for TF Serving.", _export),
    "verify": ("Compare an exported model with the reference library.", _verify),
    "corpus": ("Tokenize text, JSON Lines or Parquet files into sharded TFRecords.", _corpus),
}
