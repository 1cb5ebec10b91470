import pytest

from wattsplit import InputError, load_route
from wattsplit.inputs.files import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["°C", "–", "line,stop\n7,Zürich\n", "a,b\n1,2\n", "# coding: cp1252\nµs"])
def test_text_reads_back_in_each_encoding(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.csv", 1000) == text


def test_a_minus_sign_in_a_short_file_is_not_garbled(tmp_path):
    text = "time,temp\n2020-07-13 11:00:00,−2.25\n2020-07-13 12:00:00,−1.5\n"
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_text(tmp_path / "a.csv", 1000) == text


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#VALUE!", "#NAME?"])
def test_a_spreadsheet_error_in_the_first_cell_is_no_comment(tmp_path, error):
    (tmp_path / "a.csv").write_text(f"time_s,speed_mps\n{error},5\n1,6\n2,7\n3,8\n")
    with pytest.raises(InputError, match="row 2"):
        load_route(tmp_path / "a.csv")
