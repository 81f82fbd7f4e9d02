"""The Beam transform from corpus files to sharded TFRecords."""

import os
from collections.abc import Iterable
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions

from keras_tokenize.corpus import storage
from keras_tokenize.corpus.kept_fields import parse_keep
from keras_tokenize.corpus.output import Output
from keras_tokenize.corpus.parts import plan, with_kept_types
from keras_tokenize.corpus.publish import publish
from keras_tokenize.corpus.records import MAX_RECORD_BYTES, SHARD_BYTES, Format, RecordReader
from keras_tokenize.corpus.shards import WriteShard
from keras_tokenize.formats.files import FilePath
from keras_tokenize.layers.base import checked_count
from keras_tokenize.layers.tokenizer import Tokenizer

_LOCAL_RUNNERS = ("FnApiRunner", "SwitchingDirectRunner", "BundleBasedDirectRunner")


class TokenizeCorpus(beam.PTransform):
    r"""Tokenizes text, JSON Lines and Parquet files into TFRecords of `input_ids`.

    Apply it to the pipeline itself. It writes `PREFIX-00000-of-0000N.tfrecord` in the order of the
    input, then `PREFIX.bad.jsonl`, and last `PREFIX.summary.json`, which is also its one element.
    It checks the files when it is made, so make it after the pipeline, whose options say how to
    reach remote storage.

    Args:
        tok: The tokenizer. Its `sequence_length` cuts long texts, but nothing is padded.
        inputs: A path or glob that Beam can read, or several.
        output_prefix: How the output's paths start.
        format: `"text"`, `"jsonl"`, or `"auto"` to go by each file's extension.
        text_field: The field or column that holds the text.
        keep: Fields to carry into the examples. `"score:float"` also states a type, which is
            `int`, `float` or `string`. Otherwise the first records decide it.
        pack: The length of the rows into which records are packed, end to end.
        max_record_bytes: A longer line is a bad record.
        shard_bytes: How much of a file goes into a shard. A compressed file makes one.
        overwrite: Whether to replace an earlier run's output.

    Example:
        >>> import pathlib, tempfile
        >>> import keras_tokenize as kt
        >>> tok = kt.from_pretrained("openai-community/gpt2")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "a.txt").write_text("Hello world\nHi\n")
        ...     with beam.Pipeline("FnApiRunner") as pipeline:
        ...         _ = pipeline | TokenizeCorpus(tok, f"{folder}/*.txt", f"{folder}/out/tokens")
        ...     print(*sorted(os.listdir(f"{folder}/out")))
        tokens-00000-of-00001.tfrecord tokens.bad.jsonl tokens.summary.json
    """

    def __init__(
        self,
        tok: Tokenizer,
        inputs: FilePath | Iterable[FilePath],
        output_prefix: FilePath,
        *,
        format: Format = "auto",
        text_field: str = "text",
        keep: str | Iterable[str] = (),
        pack: int | None = None,
        max_record_bytes: int = MAX_RECORD_BYTES,
        shard_bytes: int = SHARD_BYTES,
        overwrite: bool = False,
    ) -> None:
        super().__init__()
        if shard_bytes < 1:
            raise ValueError(f"shard_bytes is {shard_bytes}: give a positive number.")
        pack = checked_count("pack", pack, least=1)
        if pack and tok.end_token_id is None:
            raise ValueError(
                "Packing closes each record with the end token, and this tokenizer names none. "
                "Load it from a folder whose tokenizer_config.json has an eos_token."
            )
        reader = RecordReader(format, text_field, max_record_bytes, parse_keep(keep))
        self.output, self._overwrite = Output(output_prefix), overwrite
        self.output.refuse_namesakes()
        if not overwrite:
            self.output.refuse_existing()
        patterns = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        self.parts = plan(patterns, self.output, reader, shard_bytes)
        self.write_shard = WriteShard(tok, with_kept_types(reader, self.parts), self.output, pack)
        # Other runs' draft folders that were left alone, because those runs may still be going.
        self.doubtful_drafts: list[str] = []

    def expand(self, pipeline: Any) -> Any:
        with storage.naming_failures(self.output.folder):
            self.doubtful_drafts = self.output.sweep()
            if runs_locally(pipeline.pipeline):
                self.output.hold_drafts()
        if has_local_processes(options := pipeline.pipeline.options):
            self.output.pipeline_options = options
        # A key for each part spreads them evenly over the workers. Only numbers travel: to unpickle
        # a part, the worker that spreads them would import TensorFlow while all the others wait,
        # and Beam cannot encode a file name that is not UTF-8 as a string.
        parts, keyed = self.parts, [(part.number, 0) for part in self.parts]
        return (
            pipeline
            | "Parts" >> beam.Create(keyed, reshuffle=False)
            | "Spread" >> beam.GroupByKey()
            | "Unkey" >> beam.MapTuple(lambda number, _: parts[number])
            | "WriteShard" >> beam.ParDo(self.write_shard)
            # `ToList` would need side inputs and timestamps, which not every runner has.
            | "OneKey" >> beam.WithKeys(0)
            | "Collect" >> beam.GroupByKey()
            | "Drafts" >> beam.Values()
            | "Publish" >> beam.Map(publish, self.output, self._overwrite)
        )


def runs_locally(pipeline: beam.Pipeline) -> bool:
    """Whether the job ends with this process. One on a cluster goes on, and needs its drafts."""
    return type(pipeline.runner).__name__ in _LOCAL_RUNNERS


def has_local_processes(options: PipelineOptions) -> bool:
    return options.view_as(DirectOptions).direct_running_mode == "multi_processing"
