"""The portable query in other databases' words. Only this file imports sqlglot, and only to do so."""

import re
from typing import TYPE_CHECKING

from centroidal.runtime.wording import option

if TYPE_CHECKING:
    from sqlglot import exp

PORTABLE = ("duckdb", "postgres", "postgresql", "sqlite")
_TRANSLATED = ("athena", "bigquery", "clickhouse", "databricks", "mysql", "presto", "redshift")
DIALECTS = tuple(sorted((*PORTABLE, *_TRANSLATED, "snowflake", "spark", "trino", "tsql")))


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
        if isinstance(step.this, exp.Values):  # Few databases let a step be VALUES alone.
            alias = exp.TableAlias(
                this="listed", columns=[c.copy() for c in step.args["alias"].columns]
            )
            step.this.set("alias", alias)
            step.set("this", exp.select("*").from_(step.this))
    if dialect == "mysql":
        for trim in reversed(list(tree.find_all(exp.Trim, bfs=False))):
            trim.replace(_trim_by_pattern(trim))
    quiet = sqlglot.ErrorLevel.IGNORE
    return tree.sql(dialect, copy=False, pretty=True, unsupported_level=quiet) + ";\n"


def _trim_by_pattern(trim: "exp.Trim") -> "exp.RegexpReplace":
    """MySQL's TRIM removes a whole word, and not any of its characters."""
    from sqlglot import exp

    from centroidal.tables.blanks import BLANKS

    characters = trim.expression.name if trim.expression.is_string else BLANKS
    run = "[" + re.sub(r"[-^\]\\]", r"\\\g<0>", characters) + "]+"
    ends = {"LEADING": f"^{run}", "TRAILING": f"{run}$"}
    pattern = exp.Literal.string(ends.get(trim.args.get("position", ""), "|".join(ends.values())))
    return exp.RegexpReplace(this=trim.this, expression=pattern, replacement=exp.Literal.string(""))
