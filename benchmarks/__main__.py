"""Prints the tables of docs/performance.md."""

import argparse

from benchmarks.timing import use_threads

TABLES = [
    "gpt2",
    "families",
    "words",
    "features",
    "tasks",
    "latency",
    "matrix",
    "loading",
    "scaling",
    "odd",
]
FAMILIES = [
    *["GPT-2", "RoBERTa", "SmolLM2", "ModernBERT", "Llama 3", "Qwen", "CLIP", "Llama 2", "Mistral"],
    *["BERT uncased", "BERT multilingual", "XLM-RoBERTa", "T5", "ALBERT", "Word-level"],
    "Mistral .model",
]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "corpus", help="a folder with english.txt, multilingual.txt and chinese.txt"
    )
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--families", nargs="+", default=FAMILIES, help="see docs/conformance.md")
    arguments = parser.parse_args()
    use_threads(1)
    from benchmarks import matrix, throughput

    for name in arguments.tables:
        table = getattr(matrix if name == "matrix" else throughput, name)
        print(table.__doc__, end="\n\n")
        table(arguments.corpus, arguments.families)


if __name__ == "__main__":
    main()
