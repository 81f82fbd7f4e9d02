"""The texts that are timed. docs/performance.md says what each kind is.

Where a function takes a `corpus`, that is `None` or a folder of your own texts, which then replace
the generated English, multilingual and Chinese ones.
"""

import base64
import itertools
import json
import random
import string
import sysconfig
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

TEXT_LENGTH = 1000
REQUEST_LENGTH = 100
BATCH = 256
CORPUS_KINDS = ("english", "code", "multilingual", "chinese")
MADE_UP_KINDS = ("logs", "json", "urls", "base64", "chat", "thai")
_ENOUGH = 8 * BATCH * TEXT_LENGTH
_LANGUAGES = {
    "english": ["en"],
    "multilingual": ["de", "fr", "es", "pl", "tr", "vi", "id", "ru", "el", "ar", "hi", "ko"],
    "chinese": ["zh"],
}

_THAI = """
ฉัน คุณ เขา เรา ไป มา กิน ข้าว น้ำ บ้าน โรงเรียน ทำงาน วันนี้ พรุ่งนี้
เมื่อวาน อากาศ ร้อน มาก ไม่ ได้ เป็น อยู่ ที่ และ แต่ เพราะ ว่า ของ
กับ ใน ประเทศ รัฐบาล เศรษฐกิจ ประชาชน การ ความ พัฒนา ศึกษา ตลาด ราคา สินค้า เดินทาง
รถไฟ กรุงเทพ ทะเล ภูเขา เพื่อน ครอบครัว หนังสือ ภาษา เวลา ต้องการ สามารถ
"""


def long_words():
    rng = random.Random(0)
    return {
        "random letters": "".join(rng.choices(string.ascii_lowercase, k=1 << 20)),
        "ACGT": "".join(rng.choices("ACGT", k=1 << 20)),
        "run of =": "=" * (1 << 20),
    }


@cache
def batches(corpus, kind, size=BATCH, count=3):
    """Up to `count` batches that share no text."""
    text = _text(corpus, kind)
    texts = [text[at : at + TEXT_LENGTH] for at in range(0, len(text) - TEXT_LENGTH, TEXT_LENGTH)]
    return [texts[at : at + size] for at in range(0, len(texts) - size + 1, size)][:count]


def requests(corpus, kind, size):
    """Batches of `size` short texts."""
    texts = [text[:REQUEST_LENGTH] for batch in batches(corpus, kind) for text in batch]
    return [texts[at : at + size] for at in range(0, len(texts) - size + 1, size)]


def sizes(corpus):
    """Batches of English, by their size."""
    english = batches(corpus, "english")
    return {
        "1 short text": [[text[:REQUEST_LENGTH]] for text in english[0]],
        "32 texts": batches(corpus, "english", 32, 24),
        f"{BATCH} texts": english,
    }


@cache
def _text(corpus, kind):
    if kind == "code":
        files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        return "".join(path.read_text("utf-8") for path in files)[:_ENOUGH]
    if kind == "manual":
        return "".join(topics.values())
    if kind in CORPUS_KINDS:
        return Path(corpus, f"{kind}.txt").read_text("utf-8") if corpus else prose(_LANGUAGES[kind])
    rng, words = random.Random(0), _text(corpus, "english").split()
    lines, size = [], 0
    while size < _ENOUGH // 2:
        lines.append(_line(kind, rng, words))
        size += len(lines[-1])
    return "\n".join(lines)


def prose(languages, characters=_ENOUGH // 2):
    """Paragraphs that take turns between `languages`."""
    rng, paragraphs, size = random.Random(0), [], 0
    while size < characters:
        language = languages[len(paragraphs) % len(languages)]
        space, comma, stop = ("", "，", "。") if language == "zh" else (" ", ", ", ". ")
        words, totals = _word_frequencies(language)
        sentences = []
        for _ in range(rng.randint(2, 8)):
            lengths = [rng.randint(4, 12) for _ in range(rng.randint(1, 3))]
            clauses = (space.join(rng.choices(words, cum_weights=totals, k=n)) for n in lengths)
            sentences.append(comma.join(clauses).capitalize() + stop)
        paragraphs.append("".join(sentences).rstrip())
        size += len(paragraphs[-1])
    return "\n\n".join(paragraphs)


@cache
def _word_frequencies(language):
    """The words of a language, and the running total of their frequencies."""
    import wordfreq

    frequencies = wordfreq.get_frequency_dict(language)
    return list(frequencies), list(itertools.accumulate(frequencies.values()))


def _line(kind, rng, words):
    def phrase(count, separator=" "):
        at = rng.randrange(len(words) - count)
        return separator.join(words[at : at + count])

    number, digest = rng.randrange, rng.randbytes(8).hex()
    match kind:
        case "logs":
            when = f"2026-{number(1, 13):02}-{number(1, 29):02}T{number(24):02}:{number(60):02}"
            level = rng.choice(["INFO", "WARN", "DEBUG"])
            return (
                f"{when} {level} [worker-{number(32)}] id={digest} {phrase(5)} in {number(900)}ms"
            )
        case "json":
            record = {"id": number(10**7), "title": phrase(4), "score": round(rng.random(), 4)}
            return json.dumps(record | {"tags": phrase(3).split(), "hash": digest})
        case "urls":
            return f"https://{phrase(1).lower()}.example/{phrase(4, '-')}?p={number(99)}&s={digest}"
        case "base64":
            return base64.b64encode(rng.randbytes(57)).decode()
        case "chat":
            emoji = "".join(chr(number(0x1F600, 0x1F650)) for _ in range(number(1, 5)))
            return f"{phrase(number(2, 8)).lower()} {emoji}{rng.choice(['', '!!', ' ❤️', ' 👍🏽'])}"
    return " ".join("".join(rng.choices(_THAI.split(), k=number(3, 12))) for _ in range(4))
