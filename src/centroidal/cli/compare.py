"""`centroidal compare`: who moved between the segments of two runs."""

import argparse
from pathlib import Path

from centroidal.cli import options
from centroidal.cli.interpreter import tuned
from centroidal.cli.terminal import grid, printable

SUMMARY = "Match the segments of two runs, and show who moved where."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", type=Path, metavar="OLD", help="the folder or the labels.csv of the earlier run")
    add("new", type=Path, metavar="NEW", help="the same of the later run")
    add("--key", metavar="COLUMN", help="says who a row is (default: the one shared identifier)")
    add(
        "--match",
        type=str.lower,
        choices=("auto", "number", "overlap"),
        default="auto",
        help="pair segments by this (default: by name, by number under one model, else by overlap)",
    )
    options.add_output(parser, "compared")
    options.add_large_tables(parser)


@tuned()
def run(arguments: argparse.Namespace) -> None:
    from centroidal.cli import results
    from centroidal.workflows.compare.compare import compare
    from centroidal.workflows.compare.comparison import MOVES
    from centroidal.workflows.folder import LABELS

    later = arguments.new.resolve()
    with results.working_on(arguments.new) as progress:
        named_after = later.parent if later.name == LABELS else later
        folder = results.output_folder(named_after, arguments.out, "compared", [MOVES])
        progress("comparing")
        found = compare(**options.keywords(arguments))
        progress("writing")
        target = found.save(folder)

    if arguments.json:
        fields = ("key", "stayed", "moved", "left", "new", "matched_by")
        answer = {field: getattr(found, field) for field in fields}
        for side, segments in (("old", found.old_segments), ("new", found.new_segments)):
            answer[f"{side}_segments"] = [
                {"cluster": cluster, "name": name or None} for cluster, name in segments.items()
            ]
        answer |= {"matches": [*found.matches.items()], "moves": found.moves.tolist()}
        results.print_json({**answer, "moves_file": str(target)}, found.notes)
        return
    print(*map(printable, [*(f"Note: {note}" for note in found.notes), found.headline]), sep="\n")
    print("", *grid(found.overview(), left={0}), "", *map(printable, found.legend), "", sep="\n")
    print(printable(f"Wrote {target}: each {found.key} with its old and its new segment."))
