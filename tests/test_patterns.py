"""Python before 3.11.5, which Debian 12 has, keeps what a possessive group matched in a try that failed.

So `(?:ab)*+` swallows a lone "a". Written as `(?>ab)*+`, it means the same and is right in every version.
"""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def unsafe_groups(pattern):
    starts = []
    for token in re.finditer(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|[()]", pattern):
        if token[0] == "(":
            starts.append(token.start())
        elif token[0] == ")":
            group = pattern[starts.pop() if starts else 0 : token.end()]
            if re.match(r"([*+?]|\{[\d,]+\})\+", pattern[token.end() :]) and not group.startswith("(?>"):
                yield group


def test_every_possessive_group_is_atomic():
    assert list(unsafe_groups(r"(?>a(?:[)]b)++)*+\)*+")) == ["(?:[)]b)"]
    found = [
        (file.name, group)
        for folder in ("daemon", "features", "models")
        for file in (ROOT / folder).rglob("*.py")
        for line in file.read_text().splitlines()
        for group in unsafe_groups(line)
    ]
    assert found == []
