"""Inputs for `corpus`, what it wrote, and packing one token at a time."""

import json

import tensorflow as tf
from tokenizers import Tokenizer, models, pre_tokenizers


def letters_tokenizer(folder):
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 1, "<pad>": 2}, "<pad>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(path := folder / "tokenizer.json"))
    return path


def write_json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def examples_in(folder):
    records = tf.data.TFRecordDataset(sorted(map(str, folder.glob("*.tfrecord"))))
    examples = map(tf.train.Example.FromString, records.as_numpy_iterator())
    return [
        {
            name: list(getattr(feature, feature.WhichOneof("kind")).value)
            for name, feature in example.features.feature.items()
        }
        for example in examples
    ]


def rows_in(folder):
    return [example["input_ids"] for example in examples_in(folder)]


def bad_records_in(folder):
    (path,) = folder.glob("*.bad.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()]


def summary_in(folder):
    (path,) = folder.glob("*.summary.json")
    return json.loads(path.read_text())


def packed(records, length):
    """The examples for `(id, tokens)` pairs whose tokens end with the end token."""
    rows = []
    for number, tokens in records:
        for position, token in enumerate(tokens):
            if not rows or len(rows[-1]["input_ids"]) == length:
                rows.append({"input_ids": [], "record_starts": [], "id": []})
            row = rows[-1]
            if position == 0:
                row["record_starts"].append(len(row["input_ids"]))
            if position == 0 or not row["input_ids"]:
                row["id"].append(number)
            row["input_ids"].append(token)
    return rows
