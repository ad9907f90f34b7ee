"""ARFF's words, as the Java StreamTokenizer in Weka's reader cuts and unquotes them."""

import re

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""

_BEFORE_COMMENT = re.compile(rf"(?:{QUOTED}|[^%])*+")
_BETWEEN_COMMAS = re.compile(rf",((?:{QUOTED}|[^,])*+)")
_WORD = re.compile(rf"{QUOTED}|[^\s,]+")
_WEIGHT = re.compile(r"[\s,]*\{\s*([^\s,{}'\"]+)\s*\}")
_PLAIN = re.compile(r"""[^\s,'"%{}\\]+""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{0,2}|[4-7][0-7]?|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ESCAPED = str.maketrans({c: f"\\{letter}" for letter, c in [*_CONTROLS.items(), "''", "\\\\"]})


def without_comment(text: str) -> str:
    match = _BEFORE_COMMENT.match(text) if "%" in text else None
    return (match[0] if match else text).strip()


def split_weight(row: str) -> tuple[str, str | None]:
    """A row's values, and the weight in braces after them."""
    start = row.rfind("{") if row[-1] == "}" else 0
    if start <= 0 or not (match := _WEIGHT.fullmatch(row, len(row[:start].rstrip(" \t,")))):
        return row, None
    return row[: match.start()], match[1]


def words(content: str) -> list[str]:
    """Commas and white space both separate. Quotes stay on."""
    return _WORD.findall(content) if _has_quotes(content) else content.replace(",", " ").split()


def cells(content: str, width: int | None = None) -> list[str]:
    """As `words`. Unless those number `width`, a value between commas may hold spaces."""
    if len(found := words(content)) == width:
        return found
    if _has_quotes(content):
        wider = _BETWEEN_COMMAS.findall(f",{content}")
    else:
        wider = content.split("," if "," in content else "\t")
    return wider if len(wider) > 1 else found


def unquoted(values: list[str], content: str) -> list[str]:
    """Most rows need no work on their values."""
    marks = ("'", '"', ", ", " ,", "\t")
    return list(map(unquote, values)) if any(mark in content for mark in marks) else values


def unquote(value: str) -> str:
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return _ESCAPE.sub(_unescaped, value[1:-1])
    return value


def quote(value: str) -> str:
    return value if _PLAIN.fullmatch(value) else f"'{value.translate(_ESCAPED)}'"


def _has_quotes(content: str) -> bool:
    return "'" in content or '"' in content


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)
