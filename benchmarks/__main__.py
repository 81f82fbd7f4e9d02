"""Measures the tables of docs/performance.md, and writes them and the chart into the page."""

import argparse

from benchmarks.timing import print_table, use_threads


def main():
    use_threads(1)
    from benchmarks import chart, page
    from benchmarks.tables import FAMILIES_SHOWN, TABLES, Workload

    names = [table.__name__ for table in TABLES.values()]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    # That table builds sixteen layers, which takes a minute.
    usual = [name for name in names if name != "classes_and_stages"]
    parser.add_argument("--tables", nargs="+", choices=names, default=usual)
    trial = parser.add_argument_group("With any of these, the tables are only printed")
    trial.add_argument("--families", nargs="+", help="names from tests/support/families.py")
    trial.add_argument(
        "--corpus", help="a folder with your own english.txt, multilingual.txt and chinese.txt"
    )
    trial.add_argument("--tiny", action="store_true", help="small inputs, to see that all runs")
    arguments = parser.parse_args()
    work = Workload(arguments.families or FAMILIES_SHOWN, arguments.corpus, arguments.tiny)

    for heading, table in TABLES.items():
        if table.__name__ not in arguments.tables:
            continue
        header, rows = table(work)
        print(heading, end="\n\n")
        print_table(header, rows)
        if work == Workload(FAMILIES_SHOWN):
            page.replace_table(heading, header, rows)
            if table.__name__ == "gpt2":
                chart.draw(header, rows, page.CHART)


if __name__ == "__main__":
    main()
