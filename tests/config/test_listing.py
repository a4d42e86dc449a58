import pytest

from hamgate.daemon.config.listing import read_lines, without_comment


def test_only_a_comment_may_be_in_another_encoding(tmp_path):
    file = tmp_path / "list"
    file.write_bytes("# Für Jörg\nshop.example # München\n".encode("latin-1"))
    assert [(number, without_comment(line)) for number, line in read_lines(file)] == [(2, "shop.example")]
    file.write_bytes("shop.example\nbücher.example\n".encode("latin-1"))
    with pytest.raises(ValueError, match="line 2"):
        read_lines(file)
