"""The portable query in other databases' words. sqlglot is imported only to translate."""

import re
from typing import TYPE_CHECKING

from centroidal.runtime.wording import option

if TYPE_CHECKING:
    from sqlglot import exp

PORTABLE = ("duckdb", "postgres", "postgresql", "sqlite")
_TRANSLATED = ("athena", "bigquery", "clickhouse", "databricks", "mysql", "presto", "redshift")
DIALECTS = tuple(sorted((*PORTABLE, *_TRANSLATED, "snowflake", "spark", "trino", "tsql")))
_CLICKHOUSE_SETTINGS = """
SETTINGS join_use_nulls = 1, prefer_column_name_to_alias = 1,
  query_plan_max_optimizations_to_apply = 0"""


def check_dialect(dialect: object) -> str | None:
    """The name of the dialect to translate into, or None where the portable query serves."""
    known = dialect.lower() if isinstance(dialect, str) else dialect
    if known is not None and known not in DIALECTS:
        raise ValueError(
            f"{option('dialect')} must be one of {', '.join(DIALECTS)}; got {dialect!r}"
        )
    return None if known is None or known in PORTABLE else str(known)


def in_dialect(query: str, dialect: str) -> str:
    import sqlglot
    from sqlglot import exp

    tree = sqlglot.parse_one(query, read="postgres")
    for step in tree.find_all(exp.CTE):
        step.set("materialized", None)
        if values := step.find(exp.Values):  # BigQuery cannot name a step's columns.
            values.set("alias", exp.TableAlias(this="listed", columns=step.args["alias"].columns))
            step.args["alias"].set("columns", None)
    if dialect in ("clickhouse", "mysql"):
        for trim in reversed(list(tree.find_all(exp.Trim, bfs=False))):
            trim.replace(_trim_by_pattern(trim))
    if dialect == "clickhouse":  # Its plain substring counts bytes.
        for part in list(tree.find_all(exp.Substring)):
            arguments = [part.args[key] for key in ("this", "start", "length")]
            part.replace(exp.Anonymous(this="substringUTF8", expressions=arguments))
    quiet = sqlglot.ErrorLevel.IGNORE
    text = tree.sql(dialect, copy=False, pretty=True, unsupported_level=quiet)
    return text + _CLICKHOUSE_SETTINGS * (dialect == "clickhouse") + ";\n"


def _trim_by_pattern(trim: "exp.Trim") -> "exp.RegexpReplace":
    """TRIM takes a whole word in MySQL, and a constant set of bytes in ClickHouse."""
    from sqlglot import exp

    from centroidal.tables.blanks import BLANKS

    characters = trim.expression.name if trim.expression.is_string else BLANKS
    run = "[" + re.sub(r"[-^\]\\]", r"\\\g<0>", characters) + "]+"
    ends = {"LEADING": f"^{run}", "TRAILING": f"{run}$"}
    pattern = exp.Literal.string(ends.get(trim.args.get("position", ""), "|".join(ends.values())))
    nothing = exp.Literal.string("")
    return exp.RegexpReplace(this=trim.this, expression=pattern, replacement=nothing)
