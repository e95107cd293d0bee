import json

import pytest

from ordersupport.storage.jsonfile import parse_json, read_json


def nested(levels):
    return "[" * levels + "1" + "]" * levels


@pytest.mark.parametrize(
    "text",
    ["NaN", "-Infinity", "1e999", r'"\ud800"', r'{"\uDC00": 1}', '{"a": 1, "a": 2}', nested(201)],
    ids=lambda text: text[:20],
)
def test_a_file_may_hold_what_a_reply_may_not(text):
    assert repr(parse_json(text)) == repr(json.loads(text))
    with pytest.raises(ValueError):
        parse_json(text, strict=True)


@pytest.mark.parametrize(
    "text",
    [r'"\ud83d\ude00"', r'"\\ud800"', '{"a": 1.5, "a": 1.5}', nested(200), json.dumps([[]] * 300)],
    ids=lambda text: text[:20],
)
def test_a_reply_that_only_resembles_a_bad_one_is_read(text):
    assert parse_json(text, strict=True) == json.loads(text)


@pytest.mark.parametrize("levels", [251, 100_000])
def test_deep_nesting_is_refused_in_any_file(levels):
    with pytest.raises(ValueError, match="nested more than 250"):
        parse_json(nested(levels).encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_file_opens_in_any_unicode_encoding(tmp_path, encoding):
    path = tmp_path / "words.json"
    path.write_bytes('["café"]'.encode(encoding))
    assert read_json(path, list[str], "a list of words") == ["café"]


def test_a_file_in_a_code_page_is_refused_with_the_fix(tmp_path):
    path = tmp_path / "words.json"
    path.write_bytes('["café"]'.encode("cp1252"))
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        read_json(path, list[str], "a list of words")
