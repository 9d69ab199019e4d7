"""`make bench`, or `make bench ARGS="report usage"` for some. Prints a Markdown table."""

import importlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "collections"))

TOPICS = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if "def measure(" in path.read_text())


def main():
    topics = sys.argv[1:] or TOPICS
    if not set(topics) <= set(TOPICS):
        sys.exit(f"The benchmarks are: {', '.join(TOPICS)}")
    print("| Work | Seconds | Floor | Seconds | Ratio | Target | Notes |\n|---|---|---|---|---|---|---|")
    for topic in topics:
        for row in importlib.import_module(f"tests.benchmarks.{topic}").measure():
            ratio = row.seconds / row.floor_seconds
            target = f"{row.at_most:g}, {'met' if ratio <= row.at_most else '**missed**'}"
            cells = [row.work, f"{row.seconds:.2f}", row.floor, f"{row.floor_seconds:.2f}", f"{ratio:.2f}", target]
            print(f"| {' | '.join(cells)} | {row.notes} |", flush=True)


if __name__ == "__main__":
    main()
