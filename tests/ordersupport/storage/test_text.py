import pytest

from ordersupport.storage.text import decode, read_text

NAMES = "José;Świetna;李"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["", "a", "é", NAMES, '<?xml encoding="latin-1"?>é'])
def test_unicode_is_read_with_no_warning(text, encoding, caplog):
    decoded = decode(text.encode(encoding), "names.csv")
    assert (decoded.text, decoded.warning, caplog.text) == (text, "", "")


def test_a_western_code_page_opens_and_the_guess_is_told():
    decoded = decode("id;name\r\n1;José – €5".encode("cp1252"), "names.csv")
    assert decoded.text.endswith("José – €5")
    assert "names.csv is not UTF-8" in decoded.warning and "'José'" in decoded.warning


def test_the_warning_shows_a_garbled_word_although_many_correct_ones_come_first():
    text = "".join(f"Müller{number};" for number in range(50)) + "Dvořák"
    assert "'Dvoøák'" in decode(text.encode("cp1250"), "names.csv").warning


@pytest.mark.parametrize(
    "raw",
    [
        "Świetna pętla".encode("cp1250"),
        "Отлично".encode("cp1251"),
        "日本語".encode("shift_jis"),
        "José".encode("mac_roman"),
        "José".encode() + b"\xff",
        "José".encode("utf-16")[:-1],
    ],
)
def test_no_other_bytes_are_read_in_silence(raw):
    assert "save the file again as UTF-8" in decode(raw, "names.csv").warning


def test_reading_a_file_logs_the_guess_and_unifies_line_endings(tmp_path, caplog):
    path = tmp_path / "notes.md"
    path.write_bytes("café\r\nb\rc\n".encode("cp1252"))
    assert read_text(path) == "café\nb\nc\n"
    assert "notes.md is not UTF-8" in caplog.text
