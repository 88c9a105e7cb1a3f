"""What `avlearn evaluate` returns, as sentences and tables."""

from typing import Any

from avlearn.phrases import counted, listed
from avlearn.report.summary import number, span
from avlearn.report.table import Table

Document = dict[str, Any]
CONFUSIONS = 10
LEFT_OUT = {"taught": "that had been taught", "copies": "copied from other clips", "unreadable": "that cannot be read"}


def _bracketed(interval: list[float | None]) -> str:
    return f" (95% interval {ends})" if (ends := span(interval)) else ""


def sentences(document: Document) -> list[str]:
    """The first is the headline."""
    lines = _of_events(document) if "overlaps" in document else _of_clips(document)
    if counts := [f"{count:,} {LEFT_OUT[cause]}" for cause, count in document["left_out"].items() if count]:
        lines.append(f"It leaves out {listed(counts)}.")
    return lines + document["notes"]


def _of_clips(document: Document) -> list[str]:
    accuracy = f"{number(document['accuracy'])}%{_bracketed(document['accuracy_interval'])}"
    lines = [f"The accuracy on {counted(document['clips'], 'clip')} is {accuracy}."]
    if "average_precision" in document:
        lines.append(f"The average precision is {number(document['average_precision'], 2) or 'not defined'}.")
    if own := document.get("difference"):
        lines.append(
            f"On the {counted(own['clips'], 'clip')} of the classes that both models know, {document['model']} has "
            f"{number(own['accuracy'][0])}% and {document['against']} has {number(own['accuracy'][1])}%. The "
            f"difference is {own['difference']:+.1f} points{_bracketed(own['interval'])}."
        )
    if others := document["other_labels"]:
        clips = counted(sum(others.values()), "clip")
        lines.append(
            f"The accuracy leaves out {clips} with labels that the model does not know, such as '{min(others)}'."
        )
    if own := document.get("unknown"):
        lines.append(f"Of the clips of its own classes, it calls {number(100 - own['kept'])}% unknown.")
        if own["other_clips"]:
            lines[-1] += (
                f" Of the others, it calls {number(own['rejected'])}% unknown. "
                f"The area under the ROC curve is {number(own['roc_area'], 2)}."
            )
    return lines


def _of_events(document: Document) -> list[str]:
    loosest = document["overlaps"][0]
    lines = [
        f"The event F1 is {number(loosest['f1'], 2) or 'not defined'} at an overlap of {loosest['overlap']}.",
        f"The table has {counted(document['events'], 'event')} in {number(document['hours'] * 60)} minutes of video, "
        f"and {document['found']:,} were found.",
    ]
    if document["quiet_hours"]:
        lines.append(
            f"In the {number(document['quiet_hours'] * 60)} minutes without a known class, there are "
            f"{counted(document['false_alarms'], 'false alarm')}, "
            f"or {number(document['false_alarms_an_hour'])} an hour."
        )
    return lines


def tables(document: Document) -> list[Table]:
    """Those that have rows."""
    shares = ["Precision, %", "Recall, %"]
    classes = [
        [each["label"], str(each.get("clips", each.get("events"))), number(each["precision"]), number(each["recall"])]
        for each in document["classes"]
    ]
    terms = [
        "Precision is the share of a class's answers that are right. Recall is the share of the class that is found."
    ]
    if "overlaps" in document:
        rows = [
            [str(each["overlap"]), number(each["f1"], 2), number(each["precision"]), number(each["recall"])]
            for each in document["overlaps"]
        ]
        overlap = "The overlap is the time that a found and a true event share, divided by the time that either covers."
        return [
            Table("At each overlap", ["Overlap", "F1", *shares], rows, [overlap]),
            Table(f"Each class, at an overlap of {rows[0][0]}", ["Class", "Events", *shares], classes, terms),
        ]
    calibration, changes = document["calibration"], document.get("difference", {}).get("classes", [])
    made = [
        Table(
            "Each shared class's recall, with the greatest loss first",
            ["Class", f"{document['model']}, %", f"{document.get('against')}, %"],
            [[each["label"], *map(number, each["recall"])] for each in changes],
        ),
        Table("Each class", ["Class", "Clips", *shares], classes, terms),
        Table(
            "The commonest confusions",
            ["Class", "Taken for", "Clips"],
            [[each["label"], each["taken_for"], str(each["clips"])] for each in document["confusions"][:CONFUSIONS]],
        ),
        Table(
            "How far to trust the probabilities",
            ["Highest probability, %", "Clips", "Its mean, %", "Right, %"],
            [
                [
                    f"{each['from']:.0f} to {each['to']:.0f}",
                    str(each["clips"]),
                    number(each["sure"]),
                    number(each["right"]),
                ]
                for each in calibration["bins"]
            ],
            [f"The last two columns should agree. On average they are {number(calibration['error'])} points apart."],
        ),
    ]
    return [table for table in made if table.rows]


def mistakes_table(document: Document) -> Table:
    rows = [
        [each["clip"], each["label"], each["taken_for"], number(100 * each["probability"])]
        for each in document.get("mistakes", [])
    ]
    return Table("The worst mistakes", ["Clip", "Class", "Taken for", "Probability, %"], rows)
