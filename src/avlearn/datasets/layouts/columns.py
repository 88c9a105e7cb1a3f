"""Which of a clip table's columns give the start, the end, the split and the group, whatever they are called."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from avlearn.datasets.sheet import Sheet
from avlearn.datasets.split_names import split_kind
from avlearn.errors import UserError
from avlearn.phrases import listed

SECONDS_IN = {
    r"s|secs?|seconds?|hms|h*m+ss(?:ms|f+|m+)?|minsec|tc|timecode": 1.0,
    r"ms|msecs?|millis|millisecs?|milliseconds?": 1e-3,
    r"[uµμ]s|usecs?|micros|microseconds?": 1e-6,
    r"ns|nanoseconds?": 1e-9,
    r"mins?|minutes?": 60.0,
    r"h|hrs?|hours?": 3600.0,
}
COUNTS = r"(?:frames?|frm|f)(?:no|nr|num|number|id|idx|index)?|idx|index|samples?|pts|ticks?|percent|pct"
UNIT = "|".join([*SECONDS_IN, COUNTS])
TIME = re.compile(
    rf"(?:clip|seg|segment|event|action|span|cut|trim|shot|label|video)?(?:(?P<before>{UNIT})|time|timestamp|ts|t)??"
    r"(?:(?P<start>starts?|begin|beginning|onset|inpoint)|(?P<end>ends?|stop|finish|outpoint)|(?P<duration>duration|dur)"
    r"|(?P<opening>from|in|first|t0)|(?P<closing>to|out|until|last|t1)|(?P<offset>offset)|(?P<length>length|len))"
    rf"(?:ing)?(?:time|timestamp|ts|t|at|point|pos|position|offset)?(?:in)?(?P<after>{UNIT})?"
)
SPLIT = re.compile(
    r"(?:data|dataset|official|traintest|trainvaltest)?(?:split|subset|partition)s?(?:name|id|type|set|\d+)?"
)
SPLIT_FLAG = re.compile(r"(?:is|in|for)(?:train|training|test|testing|val|valid|validation)(?:set)?|traintest|holdout")
FOLD = re.compile(r"(?:cv|k)?fold(?:id|no|number|index|idx)?")
IDENTIFIER = r"s?(?:id|ids|name|no|nr|num|number|key|code|idx|index)?"
GROUP = re.compile(rf"(?:clip|video|split|cv)?(?:group|grp|grouping){IDENTIFIER}")
SOURCE = re.compile(
    rf"(?:subject|participant|person|patient|speaker|actor|performer|signer|session|recording"
    rf"|(?:source|src|original|parent)(?:video|file|recording)){IDENTIFIER}|(?:video|youtube|yt|source|user)id"
)
BOUNDS = {"start": {"start", "begin", "onset"}, "end": {"end", "stop"}}
CALENDAR = {"date", "day", "month", "year"}
SPELLINGS_OF_SPLITS = 10  # enough values to look at, in a column that may have a new one on every row
IGNORE = "To have a column ignored, start its name with 'note'."


class Time(NamedTuple):
    column: str
    unit: float | None  # in seconds; None if the header names none, and 0 if it cannot be converted


@dataclass(frozen=True)
class Columns:
    """Keys of the sheet's rows. "" is the key of no column."""

    split: str
    group: str
    times: dict[str, Time]  # start, end or duration

    def inferred(self) -> dict[str, str]:
        """For each role, the column that fills it under another name."""
        roles = {"split": self.split, "group": self.group} | {role: time.column for role, time in self.times.items()}
        return {role: column for role, column in roles.items() if column not in ("", role)}


def find_columns(sheet: Sheet, rows: list[dict[str, str]]) -> Columns:
    """A column with a role's own name always has that role."""
    spare = [column for column in sheet.headers if column not in ("path", "label", "split", "group")]
    split = "split" if "split" in sheet.headers else _split(sheet, spare, rows)
    group = "group" if "group" in sheet.headers else _group(sheet, spare, rows, bool(split))
    if not split and not group and (folds := _named(FOLD, spare)):
        raise _refusal(sheet, folds, "could be a split or a group. Write train, val or test, or call it group")
    times = _times(sheet, [column for column in spare if column in ("start", "end") or _is_used(column, rows)])
    for role, words in BOUNDS.items():
        if role not in times and (unread := [c for c in spare if _mentions(sheet, c, words, rows)]):
            raise _refusal(sheet, unread, f"may be the clip's {role}. If so, call it {role} and give it in seconds")
    return Columns(split, group, times)


def _mentions(sheet: Sheet, column: str, words: set[str], rows: list[dict[str, str]]) -> bool:
    """Whether a column of numbers has one of `words` somewhere in its header."""
    own = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", sheet.headers[column])}
    if column.startswith("note") or own.isdisjoint(words) or not own.isdisjoint(CALENDAR):
        return False
    return _is_used(column, rows) and all(re.fullmatch(r"[\d.,:]*", row[column]) for row in rows)


def _is_used(column: str, rows: list[dict[str, str]]) -> bool:
    return any(row[column] for row in rows)


def _bare(column: str) -> str:
    return re.sub(r"[\W_]", "", column)


def _unbracketed(column: str) -> str:
    return _bare(re.split(r"[(\[]", column)[0])


def _named(pattern: re.Pattern[str], columns: list[str]) -> list[str]:
    return [column for column in columns if pattern.fullmatch(_unbracketed(column))]


def _refusal(sheet: Sheet, columns: list[str], problem: str) -> UserError:
    names = listed(f"'{sheet.headers[column]}'" for column in columns)
    return UserError(f"{sheet.path}: the column{'s' * (len(columns) > 1)} {names} {problem}. {IGNORE}")


def _only(sheet: Sheet, columns: list[str], role: str) -> str:
    if len(columns) > 1:
        raise _refusal(sheet, columns, f"could each be the {role}. Call the right one {role}")
    return columns[0] if columns else ""


def _split(sheet: Sheet, spare: list[str], rows: list[dict[str, str]]) -> str:
    def holds_splits(column: str) -> bool:
        """Whether most cells name a split. A misspelt cell is then an error, and does not hide the column."""
        values = Counter(row[column] for row in rows if row[column])
        commonest = (split_kind(value) for value, _ in values.most_common(SPELLINGS_OF_SPLITS))
        if column.startswith("note") or len(set(filter(None, commonest))) < 2:
            return False
        return 2 * sum(count for value, count in values.items() if split_kind(value)) > values.total()

    named = [column for column in _named(SPLIT, spare) if _is_used(column, rows)]
    if column := _only(sheet, list(filter(holds_splits, spare)) or named, "split"):
        return column
    if flags := _named(SPLIT_FLAG, spare) or [column for column in spare if _is_flag(column, rows)]:
        raise _refusal(sheet, flags, "must be given as one column called split, holding train, val or test")
    return ""


def _is_flag(column: str, rows: list[dict[str, str]]) -> bool:
    marks = {"", "0", "1", "true", "false", "yes", "no", "y", "n", "x"}
    return bool(split_kind(column)) and _is_used(column, rows) and all(row[column].lower() in marks for row in rows)


def _group(sheet: Sheet, spare: list[str], rows: list[dict[str, str]], is_split: bool) -> str:
    if named := _named(GROUP, spare):
        return _only(sheet, named, "group")
    sources = [c for c in _named(SOURCE, spare) if any(row[c] not in ("", row["label"]) for row in rows)]
    if len(sources) > 1:
        sources = [column for column in sources if len({row[column] for row in rows}) < len(rows)]
    return "" if is_split and len(sources) > 1 else _only(sheet, sources, "group")


def _time(column: str) -> tuple[str, Time] | None:
    """The role that a header suggests, which is one of TIME's groups, and its unit."""
    whole = TIME.fullmatch(_bare(column))
    if not (match := whole or TIME.fullmatch(_unbracketed(column))):
        return None
    role = next(name for name, text in match.groupdict().items() if text and name not in ("before", "after"))
    if whole and not (match["before"] or match["after"]):
        return role, Time(column, None)
    unit = (match["after"] or match["before"]) if whole else ""
    return role, Time(column, next((size for names, size in SECONDS_IN.items() if re.fullmatch(names, unit)), 0.0))


def _times(sheet: Sheet, spare: list[str]) -> dict[str, Time]:
    found: dict[str, list[Time]] = {}
    for role, time in filter(None, map(_time, spare)):
        if role not in ("duration", "length") or not time.column.startswith("video"):
            found.setdefault(role, []).append(time)

    # Words such as "to" and "offset" are times only beside their counterpart.
    starts = found.get("start", [])
    if not starts and found.keys() & {"end", "closing"}:
        starts = found.get("opening", [])
    if not starts and found.keys() & {"end", "duration", "length"}:
        starts = found.get("offset", [])
    ends = found.get("end") or (found.get("closing") if starts else None) or []
    if not ends and any("onset" in time.column for time in starts):
        ends = found.get("offset", [])
    # Without a start, a duration is that of the file.
    durations = (found.get("duration") or found.get("length") or []) if starts and not ends else []

    times = {}
    for role, candidates in (("start", starts), ("end", ends), ("duration", durations)):
        usable = [time for time in candidates if time.column == role] or [t for t in candidates if t.unit != 0]
        if candidates and not usable:
            raise _refusal(sheet, [candidates[0].column], f"is not in a unit of time. Give the {role} in seconds")
        if _only(sheet, [time.column for time in usable], role):
            times[role] = usable[0]
    units = {time.unit for time in times.values()}
    if None in units and units - {None, 1.0}:
        raise _refusal(sheet, [time.column for time in times.values()], "may differ in their unit. Name it in both")
    return times
