"""From a CSV file to segments and a report, beside the usual pandas and scikit-learn script.

python benchmarks/segments.py            1M rows x 20 columns, ours and the script
python benchmarks/segments.py growth     ours alone, from 1M to 10M rows
python benchmarks/segments.py limit      a file ten times --memory-limit 100MB; or give the MB
python benchmarks/segments.py wide       250 to 2,000 columns, of numbers and mixed with text
python benchmarks/segments.py rfm        transactions ten times --memory-limit 100MB; or give the MB
python benchmarks/segments.py logs       the log rule, on the labelled sets in CENTROIDAL_DATA
"""

import filecmp
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import duckdb
import numpy as np
import psutil
import public_data

N_COLUMNS, N_GROUPS = 20, 6
ROW_BYTES, SALE_BYTES = 165, 50  # of those tables, a little under
WIDE_ROWS = 2000
NOTEBOOK = Path(__file__).with_name("notebook.py")


def write_table(path: Path, n_rows: int) -> None:
    """Overlapping groups, in columns of several scales, of which every fifth is skewed."""
    random = np.random.default_rng(0)
    centers = random.normal(0, 1.5, (N_COLUMNS, N_GROUPS))
    groups = random.integers(N_GROUPS, size=n_rows)
    columns = {"id": np.arange(1, n_rows + 1)}
    for i, center in enumerate(centers):
        values = center[groups] + random.normal(size=n_rows)
        values = np.exp(4 + values / 2) if i % 5 == 0 else 10.0 ** (i % 3) * (values + 5)
        columns[f"x{i}"] = values.round(4)
    columns["x1"][random.random(n_rows) < 0.01] = np.nan
    database = duckdb.connect()
    database.register("columns", columns)
    database.table("columns").write_csv(str(path))


def write_wide(path: Path, n_columns: int, kind: str) -> None:
    """Under "mixed", a quarter each of decimals, whole numbers, prices and categories."""
    random = np.random.default_rng(0)
    groups = random.integers(N_GROUPS, size=WIDE_ROWS)
    colours = np.array(["red", "green", "blue", "NA"])
    spellings = [
        lambda x: x.round(4).astype(str),
        lambda x: (10 * x).astype(int).astype(str),
        lambda x: np.char.add("$", x.round(2).astype(str)),
        lambda x: colours[x.astype(int) % len(colours)],
    ][: 4 if kind == "mixed" else 1]
    columns = [
        [f"x{i}", *spellings[i % len(spellings)](random.normal(center[groups]))]
        for i, center in enumerate(random.normal(10, 1.5, (n_columns, N_GROUPS)))
    ]
    path.write_text("".join(",".join(row) + "\n" for row in zip(*columns, strict=True)))


def write_sales(path: Path, n_rows: int) -> None:
    """Three lines to an invoice, a customer for each 200 lines, and a few cancelled orders."""
    duckdb.connect().sql(f"""
        SELECT 'INV' || i // 3 AS invoice, 'C' || hash(i // 3) % {n_rows // 200} AS customer,
            TIMESTAMP '2022-01-01' + to_seconds(i // 3 * {2e8 / n_rows}) AS "date",
            (exp(hash(i) % 1000 / 200) + hash(customer) % 50)::DECIMAL(9, 2) AS amount,
            if(hash(invoice) % 50 = 0, 'cancelled', 'paid') AS status
        FROM range({n_rows}) rows(i)""").write_csv(str(path), timestamp_format="%Y-%m-%d %H:%M")


def measure(*arguments: object) -> tuple[float, float, str]:
    """Seconds, peak gigabytes and output of a new Python process."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"the process ended with status {status}"
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9, output


def ours(folder: Path, n_rows: int) -> tuple[float, float, int]:
    table = folder / "table.csv"
    # A child's peak memory starts at its parent's, so the parent stays small.
    measure(__file__, "write", table, n_rows)
    seconds, peak, output = measure("-m", "centroidal", "cluster", table, "--out", folder, "--json")
    answer = json.loads(output)
    assert sum(answer["sizes"]) == n_rows
    return seconds, peak, answer["k"]


def timings(sizes: list[int], with_script: bool) -> None:
    line = "{:14}{:>12,} rows {:7.1f} s {:6.2f} GB   k={}".format
    with TemporaryDirectory() as name:
        folder = Path(name)
        ours(folder, 50_000)  # compiles
        for n_rows in sizes:
            seconds, peak, k = ours(folder, n_rows)
            print(line("centroidal", n_rows, seconds, peak, k), f"(true: {N_GROUPS})", flush=True)
        print("report.html written:", (folder / "report.html").exists())
        if with_script:
            theirs, peak, k = measure(NOTEBOOK, folder / "table.csv", folder)
            print(line("the script", n_rows, theirs, peak, k.strip()))
            print(f"ours takes {seconds / theirs:.2f} of its time")


def private_peak(*arguments: object) -> tuple[float, float, dict]:
    """Seconds, peak megabytes that no file backs, and JSON output of the command."""
    command = [sys.executable, "-m", "centroidal", *map(str, arguments), "--json"]
    started, peak = time.perf_counter(), 0
    with TemporaryFile() as output, psutil.Popen(command, stdout=output) as child:
        while child.poll() is None:
            memory = child.memory_info()
            peak = max(peak, memory.rss - memory.shared)
            time.sleep(0.01)
        assert child.returncode == 0, f"the command ended with status {child.returncode}"
        output.seek(0)
        return time.perf_counter() - started, peak / 1e6, json.load(output)


def beyond_the_limit(megabytes: int) -> None:
    line = "{:32}{:7.1f} s {:7,.0f} MB private   k={}".format
    limit, n_rows = ("--memory-limit", f"{megabytes}MB"), megabytes * 10**7 // ROW_BYTES
    # Not in /tmp, which may be held in memory.
    with TemporaryDirectory(dir=".") as name:
        folder = Path(name)
        table, limited, free = folder / "table.csv", folder / "limited", folder / "free"
        measure(__file__, "write", table, 50_000)
        small = ("--out", free, "--memory-limit", "1MB")
        for options in (small, small[:2], small[:2]):  # The first two compile.
            _, base, _ = private_peak("cluster", table, *options)
        print(f"the process on a small file: {base:,.0f} MB private")
        measure(__file__, "write", table, n_rows)
        print(f"{n_rows:,} rows, {table.stat().st_size / 1e6:,.0f} MB of CSV", flush=True)
        inertias = []
        for out, options in ((limited, limit), (free, ())):
            seconds, peak, answer = private_peak("cluster", table, "--out", out, *options)
            print(line(" ".join(options) or "the default limit", seconds, peak, answer["k"]))
            inertias.append(answer["inertia"])
        first, second = (f"read_csv('{out}/labels.csv')" for out in (limited, free))
        # Clusters of nearly equal size may swap their numbers.
        pairs = f"""SELECT a.cluster, count(*) AS n FROM (SELECT cluster FROM {first}) a
            POSITIONAL JOIN (SELECT cluster FROM {second}) b GROUP BY a.cluster, b.cluster"""
        query = f"SELECT sum(most) FROM (SELECT max(n) AS most FROM ({pairs}) GROUP BY cluster)"
        n_same = duckdb.connect().execute(query).fetchall()[0][0]
        print(f"{n_rows - n_same:,} rows in another cluster; SSE ratio {np.divide(*inertias):.8f}")


def wide() -> None:
    def processor_seconds(*arguments: object) -> float:
        before = os.times()
        measure("-m", "centroidal", *arguments)
        after = os.times()
        return sum(after[2:4]) - sum(before[2:4])

    print(f"CPU seconds on {WIDE_ROWS:,} rows")
    with TemporaryDirectory() as name:
        table, fit, new = (Path(name, part) for part in ("table.csv", "fit", "new"))
        for kind in ("numbers", "mixed"):
            for n_columns in (250, 500, 1000, 2000):
                measure(__file__, "write-wide", table, n_columns, kind)
                for _ in range(2):  # The first may compile.
                    cluster = processor_seconds("cluster", table, "--out", fit)
                    predict = processor_seconds("predict", fit / "model.json", table, "--out", new)
                print(f"{kind:8}{n_columns:6,} columns {cluster=:5.1f} {predict=:5.1f}", flush=True)


def transactions(megabytes: int) -> None:
    limit, n_rows = ("--memory-limit", f"{megabytes}MB"), megabytes * 10**7 // SALE_BYTES
    with TemporaryDirectory(dir=".") as name:
        table, limited, free = (Path(name, part) for part in ("sales.csv", "limited", "free"))
        measure(__file__, "write-sales", table, 50_000)
        for _ in range(2):  # The first compiles.
            _, base, _ = private_peak("rfm", table, "--out", free)
        print(f"the process on a small file: {base:,.0f} MB private")
        measure(__file__, "write-sales", table, n_rows)
        print(f"{n_rows:,} transactions, {table.stat().st_size / 1e6:,.0f} MB of CSV", flush=True)
        for out, options in ((limited, limit), (free, ())):
            seconds, peak, _ = private_peak("rfm", table, "--out", out, *options)
            print(f"{' '.join(options) or 'the default limit':32}{seconds:7.1f} s {peak:7,.0f} MB")
        names = ("labels.csv", "reconciliation.csv")
        print("the same results:", all(filecmp.cmp(limited / n, free / n, False) for n in names))


def logs() -> None:
    """Agreement with the true labels, at the true k, under each way of scaling."""
    from sklearn.metrics import adjusted_rand_score

    from centroidal.workflows.segment import segment

    scales, scores = ("standard", "auto", "log"), []
    print(f"{'adjusted Rand':14}", *(f"{scale:>9}" for scale in scales))
    for path in sorted((public_data.folder() / "labelled").glob("*.data.gz")):
        name = path.name.removesuffix(".data.gz")
        rows, truth = public_data.labelled(name)
        k, columns = len(set(truth) - {0}), range(1, rows.shape[1] + 1)
        found = [segment(rows, k, columns=columns, scale=scale).labels for scale in scales]
        scores.append([adjusted_rand_score(truth, labels) for labels in found])
        print(f"{name:14}", *(f"{score:9.3f}" for score in scores[-1]))
    print(f"{'mean':14}", *(f"{score:9.3f}" for score in np.mean(scores, axis=0)))


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            timings([1_000_000], with_script=True)
        case ["growth", *sizes]:
            timings(list(map(int, sizes)) or [1_000_000, 3_000_000, 10_000_000], with_script=False)
        case ["limit", *size]:
            beyond_the_limit(int(size[0]) if size else 100)
        case ["wide"]:
            wide()
        case ["rfm", *size]:
            transactions(int(size[0]) if size else 100)
        case ["logs"]:
            logs()
        case ["write", path, n_rows]:
            write_table(Path(path), int(n_rows))
        case ["write-wide", path, n_columns, kind]:
            write_wide(Path(path), int(n_columns), kind)
        case ["write-sales", path, n_rows]:
            write_sales(Path(path), int(n_rows))
        case _:
            sys.exit(__doc__)
