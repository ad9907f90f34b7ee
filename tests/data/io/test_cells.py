import pytest
from hypothesis import given
from hypothesis import strategies as st

from latticework.data.io.cells import as_spreadsheet_text, from_spreadsheet_text, guess_separator


@pytest.mark.parametrize("text", ["=1+1", "@bob", "+1+1", "-A1", "-ing", "-2+3|x!A0-", " =A1"])
def test_what_a_spreadsheet_would_compute_is_written_as_text(text):
    assert as_spreadsheet_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-LRB-", "--", "-", "=", "+1", "-2.5e-3", "B-PER", "'s", "''"])
def test_other_cells_are_written_and_read_as_they_are(text):
    assert as_spreadsheet_text(text) == text == from_spreadsheet_text(text)


@given(st.text("'=+-@A1 (", max_size=5))
def test_a_written_cell_is_read_as_the_same_label_in_the_users_own_column_is(text):
    assert from_spreadsheet_text(as_spreadsheet_text(text)) == from_spreadsheet_text(text)
    assert text.startswith("'") or from_spreadsheet_text(text) == text


@pytest.mark.parametrize(
    ("line", "by_precedence", "by_count"),
    [
        ("1,5;2,5;3,5", ";", ","),
        ('"a;b;c",d', ",", ","),
        ("a,b\tc", "\t", "\t"),
        ("alone", "|", "|"),
    ],
)
def test_the_separator_is_found_outside_quotes(line, by_precedence, by_count):
    assert guess_separator(line, "|") == by_precedence
    assert guess_separator(line, "|", by_count=True) == by_count
