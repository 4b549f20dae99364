"""Words for messages: plurals, and options as the caller spells them."""

from contextvars import ContextVar

from centroidal.runtime.language import inflected

on_command_line = ContextVar("on_command_line", default=False)

_FLAGS = {"k": "-k", "p": "-p", "random_state": "--seed", "has_header": "--header"}


def plural(noun: str, count: int) -> str:
    return inflected(noun if count == 1 else f"{noun}s", noun)


def counted(count: int, noun: str) -> str:
    """Its template is singular, as in "{n} row", so that a noun needs one entry in `locales/`."""
    return inflected(f"{count:,} {plural(noun, count)}", f"{{n}} {noun}", n=f"{count:,}")


def flag(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")


def option(name: str, *values: object) -> str:
    """`--date-order dmy or mdy` for the command, and `date_order='dmy' or 'mdy'` for Python."""
    if not on_command_line.get():
        return f"{name}={' or '.join(map(repr, values))}" if values else f"`{name}`"
    if values and isinstance(values[0], bool):
        return flag(name) if values[0] else flag(name).replace("--", "--no-")
    return f"{flag(name)} {' or '.join(map(str, values))}".strip()
