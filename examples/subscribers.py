"""Write subscribers.csv: made-up customers of a made-up internet provider."""

import csv
from pathlib import Path

import numpy as np

CONTRACTS, SERVICES = ("Monthly", "One year", "Two year"), ("Fibre", "DSL", "Phone only")
# Rows; typical months and bill; the chances of each contract and service; calls; chance of leaving.
KINDS = (
    (600, 8, 85, (0.92, 0.06, 0.02), (0.9, 0.1, 0), 3.0, 0.5),
    (400, 55, 100, (0.1, 0.3, 0.6), (0.9, 0.1, 0), 0.8, 0.08),
    (300, 26, 50, (0.3, 0.6, 0.1), (0.03, 0.97, 0), 1.2, 0.2),
    (200, 45, 20, (0.1, 0.2, 0.7), (0, 0, 1), 0.3, 0.03),
)

random, rows = np.random.default_rng(0), []
for n_rows, months, bill, contracts, services, calls, leaving in KINDS:
    rows += zip(
        1 + random.gamma(months / 2, 2, n_rows).astype(int),
        random.normal(bill, 3 + bill / 12, n_rows).round(2),
        random.choice(CONTRACTS, n_rows, p=contracts),
        random.choice(SERVICES, n_rows, p=services),
        np.where(random.random(n_rows) < 0.03, -1, random.poisson(calls, n_rows)),
        np.where(random.random(n_rows) < leaving, "Yes", "No"),
        strict=True,
    )
with Path(__file__).with_suffix(".csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["customer_id", "months", "bill", "contract", "service", "calls", "churn"])
    for number, row in enumerate(random.permutation(len(rows)), start=1):
        writer.writerow([f"C{number:04}", *rows[row]])
