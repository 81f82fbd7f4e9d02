"""Byte-level BPE as a SentencePiece model.

SentencePiece has no list of merges: any two neighbours merge if they spell a piece, best score
first. That is exact if a token is a piece only when BPE turns its own bytes into it, and scores
minus the rank of the last merge on that way. For suppose that the two have agreed so far, and that
neighbours `x` and `y` spell such a token. No merge has crossed their outer edges, so BPE on that
token alone passes through `x y` too. It ends as one token, so `x y` is that last merge. Both
therefore always choose among the same pairs, with the same ranks.

So the order of the merges never stands in the way. The other tokens become control pieces, which
keep their ids and never match.
"""

import os

import sentencepiece

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats.sentencepiece_model import MAX_PIECE_BYTES
from keras_tokenize.formats.sentencepiece_schema import ModelProto, Piece
from keras_tokenize.formats.vocab_files import MergesSource, VocabSource, read_byte_pair
from keras_tokenize.spelling import BYTE_ALPHABET, Spelling, alphabet_to_bytes
from keras_tokenize.stages.models.bpe.merges import Merges, firing_merges

_REMEDY = 'Use engine="native".'


def build_sentencepiece_proto(vocab: VocabSource, merges: MergesSource) -> bytes:
    """A model that `sentencepiece` and `tf_text.SentencepieceTokenizer` load, with the same ids.

    The model only merges. Give it one word at a time, as the `ByteLevel` pre-tokenizer hands them
    over: already split, and with each byte written as its character in `vocab`. A space is `Ġ`
    and a NUL is `Ā`.

    >>> import sentencepiece
    >>> vocab = {"a": 0, "b": 1, "Ġ": 2, "Ā": 3, "ab": 4, "Ġab": 5}
    >>> proto = build_sentencepiece_proto(vocab, ["a b", "Ġ ab"])
    >>> model = sentencepiece.SentencePieceProcessor(model_proto=proto)
    >>> model.encode(["aba", "Ġab", "Ā"])  # the words of "aba ab\\0"
    [[4, 0], [5], [3]]

    A byte that `vocab` lacks is dropped, as `tokenizers` drops it. A character that stands for no
    byte, such as a plain space, gives the unknown piece, whose id follows the last of `vocab`.

    Args:
        vocab: The path of `vocab.json`, or a dict from token to id.
        merges: The path of `merges.txt`, or a list of `"a b"` strings or of pairs.

    Raises:
        ValueError: If a proto cannot express the merges exactly.
    """
    model = read_byte_pair(vocab, merges)
    with naming(os.fspath(merges) if isinstance(merges, str | os.PathLike) else "merges"):
        return byte_pair_proto(model, frozenset(), firing_merges(model, Spelling(byte_level=True)))


def byte_pair_proto(model: spec.BPE, reserved_ids: frozenset[int], merges: Merges) -> bytes:
    """`merges` are the model's `firing_merges`. No word yields one of `reserved_ids`."""
    scores = _scores(model, reserved_ids, merges)
    tokens = {index: token for token, index in model.vocab.items() if _can_be_piece(token)}
    unk_id = max(model.vocab.values(), default=-1) + 1
    proto = ModelProto()
    for index in range(unk_id):
        piece = tokens.get(index) or _new_name(f"<no token {index}>", model)
        if index in scores:
            proto.pieces.add(piece=piece, score=scores[index])
        else:
            proto.pieces.add(piece=piece, type=Piece.CONTROL)
    unk_piece = _new_name("<no token>", model)
    proto.pieces.add(piece=unk_piece, type=Piece.UNKNOWN)

    trainer, normalizer = proto.trainer_spec, proto.normalizer_spec
    trainer.model_type, trainer.vocab_size = trainer.BPE, len(proto.pieces)
    trainer.unk_id, trainer.unk_piece = unk_id, unk_piece
    trainer.bos_id = trainer.eos_id = -1
    normalizer.add_dummy_prefix = False
    normalizer.remove_extra_whitespaces = False
    normalizer.escape_whitespaces = False
    if absent := [char for char in BYTE_ALPHABET if model.vocab.get(char) not in scores]:
        dropper = sentencepiece.SentencePieceNormalizer(norm_map=[(char, "") for char in absent])
        rules = ModelProto.FromString(dropper.serialized_model_proto()).normalizer_spec
        normalizer.precompiled_charsmap = rules.precompiled_charsmap
    return proto.SerializeToString()


def _scores(model: spec.BPE, reserved_ids: frozenset[int], merges: Merges) -> dict[int, int]:
    """By id, for each token that merging can reach. A float32 holds any rank exactly."""
    for field in ("continuing_subword_prefix", "end_of_word_suffix"):
        if affix := getattr(model, field):
            reason = "SentencePiece does not know where a word starts or ends. "
            raise Refusal(f"model.{field}", affix, reason + _REMEDY)
    if empty := next((merge for merge in model.merges if not all(merge)), None):
        raise Refusal("a merge", empty, f"SentencePiece has no empty piece. {_REMEDY}")

    rank_of = dict(zip(merges.products.tolist(), merges.ranks.tolist(), strict=True))
    scores = {}
    for token, index in model.vocab.items():
        is_reached = index in rank_of or (len(token) == 1 and index not in reserved_ids)
        if is_reached and alphabet_to_bytes(token):
            if not _can_be_piece(token):
                reason = f"a SentencePiece piece has at most {MAX_PIECE_BYTES} bytes. "
                raise Refusal("the product of a merge", token, reason + _REMEDY)
            scores[index] = -1 - rank_of.get(index, -1)
    return scores


def _can_be_piece(token: str) -> bool:
    return "\0" not in token and 0 < len(token.encode()) <= MAX_PIECE_BYTES


def _new_name(name: str, model: spec.BPE) -> str:
    while name in model.vocab:
        name += "'"
    return name
