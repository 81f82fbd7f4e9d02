"""Gives the drafts their names. A runner may stop this step anywhere, and run it again.

1. The earlier output is deleted, and a mark among the drafts says so. From then on, every file
   under the prefix is this run's, and is whole, because it got there by a rename.
2. The shards and the bad records that are not yet there are moved.
3. The summary, which names the run, marks the output as whole. Only then are the drafts removed.
"""

import json
import uuid
from collections import Counter
from collections.abc import Iterable
from typing import Any

from apache_beam.io.filesystems import FileSystems

from keras_tokenize.corpus import storage
from keras_tokenize.corpus.output import Output
from keras_tokenize.corpus.shards import COUNTS, Draft


def publish(drafts: Iterable[Draft], output: Output, overwrite: bool) -> dict[str, Any]:
    output.reach_storage()
    with storage.naming_failures(output.folder):
        summary = output.published() or _publish(drafts, output, overwrite)
        output.discard_drafts()
    return summary


def _publish(attempts: Iterable[Draft], output: Output, overwrite: bool) -> dict[str, Any]:
    # Should a runner deliver two attempts at a part, either will do.
    drafts = list({draft.part.number: draft for draft in sorted(attempts)}.values())
    filled = [draft for draft in drafts if draft.shard_bytes]
    shards = {output.shard(number, len(filled)): draft for number, draft in enumerate(filled)}
    summary = _summary(drafts, shards, output)
    # Everything is written before anything is deleted, so a full disk spares the earlier output.
    stem = f"{output.drafts}{uuid.uuid4().hex}"
    moves = {draft.shard: shard for shard, draft in shards.items()}
    # Beam cannot write an empty file to S3.
    if summary["bad"] or not output.prefix.startswith("s3://"):
        _join_bad_records(drafts, f"{stem}.jsonl")
        moves[f"{stem}.jsonl"] = output.bad_records
    storage.write(f"{stem}.json", json.dumps(summary, indent=1).encode() + b"\n")

    _clear_once(output, filled, overwrite)
    moved = output.existing()
    storage.rename({draft: path for draft, path in moves.items() if path not in moved})
    _check_whole(shards, output.existing())
    storage.rename({f"{stem}.json": output.summary})
    return summary


def _clear_once(output: Output, drafts: list[Draft], overwrite: bool) -> None:
    earlier, drafted = output.existing(), storage.sizes_under(output.drafts)
    if (cleared := f"{output.drafts}cleared") in drafted:
        return
    _check_whole({draft.shard: draft for draft in drafts}, drafted)
    if not overwrite:
        output.refuse_existing()
    # A mistyped field leaves no good record, and should not cost the earlier shards.
    if not drafts and any(path.endswith(".tfrecord") for path in earlier):
        raise storage.StorageError(
            f"There is no good record, so the earlier output {output.prefix} stays. Check the "
            "input and the text field, or use another prefix to see the bad records."
        )
    # The summary marks the earlier output as whole, so it goes first.
    storage.delete([path for path in earlier if path == output.summary])
    storage.delete([path for path in earlier if path != output.summary])
    storage.write(cleared, b"\n")


def _check_whole(expected: dict[str, Draft], sizes: dict[str, int]) -> None:
    for path, draft in expected.items():
        if sizes.get(path) != draft.shard_bytes:
            raise storage.StorageError(
                f"{path} is missing, or is not what this run wrote. Check that all workers "
                "reach the same folder, and that nothing else writes to it."
            )


def _summary(drafts: list[Draft], shards: dict[str, Draft], output: Output) -> dict[str, Any]:
    return {name: sum(draft.counts[name] for draft in drafts) for name in COUNTS} | {
        "workers": len({draft.worker for draft in drafts}),
        "run": output.run,
        "shards": [
            {"name": _readable(FileSystems.split(path)[1]), "input": _readable(draft.part.path)}
            | draft.counts
            for path, draft in shards.items()
        ],
    }


def _join_bad_records(drafts: list[Draft], path: str) -> None:
    """Writes all bad records to `path`, with line numbers that count from their file's start."""
    lines_before: Counter[str] = Counter()
    with FileSystems.create(path) as joined:
        for draft in drafts:
            name = draft.part.path
            if draft.counts["bad"]:
                with storage.open_bytes(draft.bad_records) as file:
                    for line, text, fault in map(json.loads, file):
                        origin = {"file": _readable(name), "line": lines_before[name] + line}
                        entry = origin | {"reason": fault, "record": _readable(text)}
                        joined.write(json.dumps(entry).encode() + b"\n")
            lines_before[name] += sum(draft.counts[kind] for kind in ("records", "blank", "bad"))


def _readable(text: str) -> str:
    """Bytes that are not UTF-8 are spelled as `\\xff`."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
