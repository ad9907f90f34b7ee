from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from latticework.types import CharacterSpan, MarkedText, MarkedTexts


def marked(text, *spans):
    return MarkedText.of(text, (CharacterSpan(x, a, b, text[a:b], 0.5) for a, b, x in spans))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_a_terminal_shows_nested_spans_in_brackets(capsys):
    texts = [
        marked("Bank of Oslo, Li", (0, 12, "ORG"), (8, 12, "LOC"), (14, 16, "PER")),
        marked("no"),
    ]
    MarkedTexts(texts * 2)[:2].show()
    assert capsys.readouterr().out == "[Bank of [Oslo LOC] ORG], [Li PER]\nno\n"


def test_users_text_stays_text(capsys, monkeypatch):
    text = marked("<script>[red]:smile: \x1b[2J\u202e&lt;", (0, 8, "<img src=x>\x07"))
    page = Page(text._repr_html_())
    assert page.tags == {"div", "mark", "b"}
    assert page.text == r"<script><img src=x>\x07[red]:smile: \x1b[2J\u202e&lt;"
    text.show()
    assert (
        capsys.readouterr().out == "[<script> <img src=x>\\x07][red]:smile: \\x1b[2J\\u202e&lt;\n"
    )
    monkeypatch.setenv("FORCE_COLOR", "1")
    text.show()
    assert "\x1b[0m" in (shown := capsys.readouterr().out)
    assert "\x1b[2J" not in shown


def test_a_notebook_shows_only_the_first_texts():
    assert Page(MarkedTexts([marked("a")] * 53)._repr_html_()).text == "a" * 50 + "and 3 more"


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(1, 4))))
def test_every_character_is_shown_once_even_where_spans_cross(extents):
    text = marked("abcdefghijkl", *((start, start + n, "") for start, n in extents))
    assert Page(text._repr_html_()).text == "abcdefghijkl"
