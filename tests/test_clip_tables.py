"""A clip table's quoting, and columns that go by other names."""

import re
from itertools import combinations

import pytest
from helpers import listed, tree

from avlearn.datasets.sheet import read_rows
from avlearn.errors import UserError


def table(root, text):
    tree(root, "1.mp4", "2.mp4", "3.mp4", "x_000300_000310.mp4")
    (root / "clips.csv").write_text(text)
    return listed(root, layout="table")


def with_columns(root, header, *cells):
    rows = [f"{number}.mp4,a,{each}" for number, each in enumerate(cells, 1)]
    return table(root, "\n".join([f"path,label,{header}", *rows]))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('path,label,notes\n1.mp4,a,"big dog\n2.mp4,a,\n3.mp4,b,x\n', 2),
        ('path,label,notes\n1.mp4,a,\n2.mp4,a,"big\n3.mp4,b,"small"\n', 3),
        ('path,label,notes\n1.mp4,a,"big\n2.mp4,a,\n3.mp4,b,6"\n', 2),
        ('notes; path; label\n"big; 1.mp4; a\nsmall"; 2.mp4; a\n', 2),
        ('path,label,notes\nframes/1,a,"big\nframes/2,a,small"\n', 2),
        ('path,label,"notes\n1.mp4,a,\n', 1),
        ('path,"label\n1.mp4,a\n', 1),
        ('path,label\n1.mp4,a\n2.mp4,"b', 3),
        ('path,label\n1.mp4,"big" dog\n', 2),
        ('path,label\n1.mp4,dog"\n', 2),
    ],
)
def test_broken_quoting_is_an_error_with_its_line(tmp_path, text, line):
    with pytest.raises(UserError, match=rf"line {line}\b") as error:
        table(tmp_path, text)
    assert "quote" in str(error.value).rpartition("clips.csv")[2]


def test_sound_quoting_is_kept(tmp_path):
    text = 'path,label,notes\n"1.mp4" ,"a ""b""" ,"one, two\nthree, four, five"\n2.mp4,12",a 5" nail\n'
    assert [clip[:2] for clip in table(tmp_path, text)] == [("1.mp4", 'a "b"'), ("2.mp4", '12"')]


def test_no_stray_quotes_make_a_row_vanish(tmp_path):
    text, path, outcomes = "1.mp4,a,one,x\n2.mp4,a,,y\n3.mp4,b,three,\n", tmp_path / "clips.csv", set()
    for first, second in combinations(range(len(text)), 2):
        path.write_text(f'path,label,notes,more\n{text[:first]}"{text[first:second]}"{text[second:]}')
        try:
            outcomes.add(len(list(read_rows(path, ("path", "label")))))
        except UserError:
            outcomes.add("refused")
    assert outcomes == {3, "refused"}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Start (s),End (s)", "1.5,90"),
        ("start_time,end_time", "0:01.5,1:30"),
        ("time_start,time_end", "1.5,90"),
        ("startMs,endMs", "1500,90000"),
        ("Begin [ms],Stop [min]", "1500,1.5"),
        ("Start time (hh:mm:ss),End time (mm:ss)", "0:00:01.5,1:30"),
        ("start,Duration", "1.5,88.5"),
        ("start_sec,end_sec,duration", "1.5,90,600"),
        ("From,To", "1.5,90"),
        ("onset,offset", "1.5,90"),
        ("offset,duration", "1.5,88.5"),
        ("start_frame,stop_frame,start_timestamp,stop_timestamp", "45,2700,1.5,90"),
        ("start,end,start_ms,end_date", "1.5,90,7,2026-01-01"),
    ],
)
def test_times_go_by_other_names_and_units(tmp_path, header, cells):
    assert with_columns(tmp_path, header, cells)[0][4:] == (1.5, 90)


@pytest.mark.parametrize("header", ["subset", "Data Split", "partition", "set", "usage"])
def test_splits_go_by_other_names(tmp_path, header):
    clips = with_columns(tmp_path, header, "Training", "dev", "holdout")
    assert [clip[2] for clip in clips] == ["train", "val", "test"]


def test_a_misspelt_split_does_not_hide_its_column(tmp_path):
    with pytest.raises(UserError, match="line 4: unknown split 'tets'"):
        with_columns(tmp_path, "usage", "train", "test", "tets")


def test_validation_rows_are_tested_on_if_there_are_no_test_rows(tmp_path):
    assert [clip[2] for clip in with_columns(tmp_path, "split", "train", "val")] == ["train", "test"]


@pytest.mark.parametrize("header", ["group", "group_id", "Group Name", "subject", "ParticipantID", "source_video"])
def test_groups_go_by_other_names_in_any_case_and_spacing(tmp_path, header):
    clips = with_columns(tmp_path, header, "anna  é", "Ben", "Annae\u0301")
    assert [clip[3] for clip in clips] == ["Annae\u0301", "Ben", "Annae\u0301"]


def test_columns_that_describe_the_file_cut_and_split_nothing(tmp_path):
    header, cells = "duration,from,mode,subject,start_date,note_start", "12.5,Ann,colour,a,2026-01-01,3"
    assert with_columns(tmp_path, header, cells) == [("1.mp4", "a", "", "", 0, None)]
    assert table(tmp_path, "path,label,time_start,time_end\nx_000300_000310.mp4,a,300,310")[0][4:] == (0, None)


@pytest.mark.parametrize(
    ("header", "cells", "named"),
    [
        ("start_frame,end_frame", "1,50", "'start_frame'"),
        ("first_frame,last_frame", "1,50", "'first_frame'"),
        ("start,End (beats)", "1,50", "'End (beats)'"),
        ("start_ms,end", "1,50", "'start_ms' and 'end'"),
        ("start_s,begin", "1,2", "'start_s' and 'begin'"),
        ("start_time", "2026-01-01 10:00", "'start_time'"),
        ("annotatedStart", "1.5", "'annotatedStart'"),
        ("start,End of the event", "1,2", "'End of the event'"),
        ("subset", "A", "'subset'"),
        ("is_train", "1", "'is_train'"),
        ("Test", "no", "'Test'"),
        ("fold", "3", "'fold'"),
        ("subject,session", "s,t", "'subject' and 'session'"),
    ],
)
def test_an_ambiguous_column_is_refused_by_name(tmp_path, header, cells, named):
    with pytest.raises(UserError, match=re.escape(named)):
        with_columns(tmp_path, header, cells, cells)
