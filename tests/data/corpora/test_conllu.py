import pytest

from latticework import Corpus, read_corpus
from latticework.data.corpora.blocks import Layout
from latticework.data.corpora.conllu import Conllu
from latticework.errors import InputError

SAMPLE = """\
# text = Can't # 1 000
1-2|Can't|_|_|_|_|_|_|_|_
1|Ca|can|AUX|MD|VerbForm=Fin|0|root|_|_
2|n't|not|_|RB|_|1|advmod|_|SpaceAfter=No
2.1|go|go|VERB|_|_|_|_|1:conj|_
3|#|_|SYM|_|_|1|dep|_|_
4|1 000|1 000|NUM|CD|_|1|obj|_|_

1|_|_|SYM|NFP|_|0|root|_|_

""".replace("|", "\t")
EXPECTED = Corpus([["Ca", "n't", "#", "1 000"], ["_"]], [["AUX", None, "SYM", "NUM"], ["SYM"]])


def written_back(path):
    conllu = Conllu(path, "utf-8", Layout())
    return "".join(conllu.annotate(block, block.labels) for block in conllu.read()).encode()


@pytest.mark.parametrize(
    "content",
    [SAMPLE, SAMPLE.replace("\n", "\r\n"), SAMPLE.replace("\n", "\t\n"), "\n" + SAMPLE.rstrip()],
)
def test_words_are_read_and_every_line_is_kept(file_with, content):
    path = file_with(content, "a.conllu")
    assert read_corpus(path) == EXPECTED
    assert written_back(path) == content.encode()


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("xpos", [["MD", "RB", None, "CD"], ["NFP"]]),
        ("FEATS", [["VerbForm=Fin", "_", "_", "_"], ["_"]]),
        ("MISC", [["_", "SpaceAfter=No", "_", "_"], ["_"]]),
        ("LEMMA", [["can", "not", None, "1 000"], ["_"]]),
    ],
)
def test_an_underscore_is_no_label_unless_it_is_a_value(file_with, column, labels):
    assert read_corpus(file_with(SAMPLE, "a.conllu"), label_column=column).labels == labels


@pytest.mark.parametrize("column", ["FORM", "POS", 3])
def test_an_unusable_label_column_lists_the_choices(file_with, column):
    with pytest.raises(ValueError, match="one of LEMMA, UPOS"):
        read_corpus(file_with(SAMPLE, "a.conllu"), label_column=column)


def test_annotation_fills_in_words_only(file_with):
    conllu = Conllu(file_with(SAMPLE.replace("No", "No|Confidence=0.1")), "utf-8", Layout("XPOS"))
    lines = conllu.annotate(next(conllu.read()), "ABCD", [1, 0.25, 0, 0]).split("\n")
    assert lines[2] == "1\tCa\tcan\tAUX\tA\tVerbForm=Fin\t0\troot\t_\tConfidence=1.0000"
    assert lines[3] == "2\tn't\tnot\t_\tB\t_\t1\tadvmod\t_\tSpaceAfter=No|Confidence=0.2500"
    assert [lines[row] for row in (0, 1, 4)] == [SAMPLE.split("\n")[row] for row in (0, 1, 4)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\tMD", "", "line 3: the row has 9 columns"),
        ("\t", " ", "line 2: the row has 1 column.*tabs"),
        ("\n\n", "\n", "line 8: the word's ID is '1', not 5"),
        ("\n3", "\n\n3", "line 7: the word's ID is '3', not 1"),
        ("AUX", "", "line 3: UPOS is empty"),
    ],
)
def test_a_malformed_row_names_its_line(file_with, old, new, message):
    with pytest.raises(InputError, match=message):
        read_corpus(file_with(SAMPLE.replace(old, new), "a.conllu"))


def test_valid_files_write_back_byte_for_byte(data_file):
    paths = sorted(data_file("format-cases/conllu-valid").glob("*.conllu"))
    assert len(paths) == 9
    for path in paths:
        assert written_back(path) == path.read_bytes()


def test_a_treebank_with_ranges_and_empty_nodes(data_file):
    path = data_file("ud-english-ewt/en_ewt-ud-dev.conllu")
    assert repr(read_corpus(path)) == "<Corpus of 2,001 sequences, 25,147 tokens>"
    assert written_back(path) == path.read_bytes()


def treebank(*heads):
    rows = (f"{i}|w{i}|_|X|_|_|{head}|dep|_|_\n" for i, head in enumerate(heads, 1))
    return "".join(["# text = w\n1-2|w|_|_|_|_|_|_|_|_\n", *rows, "\n"]).replace("|", "\t")


def test_head_gives_tagged_words_and_trees(file_with):
    corpus = read_corpus(file_with(treebank(2, 0) + treebank("_"), "a.conllu"), label_column="HEAD")
    assert corpus.tokens[0] == [("w1", "X"), ("w2", "X")]
    assert corpus.labels == [[(2, "dep"), (0, "dep")], [None]]


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ((0, "_"), "line 8: the head is missing"),
        ((0, "1.1"), "line 8: the head is '1.1'"),
        ((0, 3), "line 8: the head 3 is not a word"),
        ((0, 0), "line 8: there are several roots"),
        ((0, 3, 2), "line 8: the heads form a cycle"),
    ],
)
def test_a_faulty_tree_has_its_line(file_with, heads, message):
    with pytest.raises(InputError, match=message):
        read_corpus(file_with(treebank(0) + treebank(*heads), "a.conllu"), label_column="HEAD")


def test_a_parse_changes_head_and_relation_alone(file_with):
    path = file_with(treebank("_", "_").replace("dep", "_"), "a.conllu")
    reader = Conllu(path, "utf-8", Layout("HEAD", has_labels=False))
    (block,) = reader.read()
    assert reader.annotate(block, [(2, "dep"), (0, "dep")]) == treebank(2, 0)


def with_misc(*fields):
    return "".join(f"{i}\tw\t_\tX\t_\t_\t_\t_\t_\t{misc}\n" for i, misc in enumerate(fields, 1))


@pytest.mark.parametrize(
    ("column", "labels"),
    [("MISC:name", ["O", "B-LOC", "O"]), ("misc:SpaceAfter", ["_", "No", "_"])],
)
def test_a_key_of_a_column_holds_the_labels(file_with, column, labels):
    content = with_misc("_") + "\n" + with_misc("name=O", "SpaceAfter=No|name=B-LOC", "surname=B-X")
    corpus = read_corpus(file_with(content, "a.conllu"), label_column=column)
    assert corpus.labels == [labels[2:], labels]


def test_a_key_that_no_word_has_is_refused(file_with):
    path = file_with(with_misc("name=B-LOC"), "a.conllu")
    with pytest.raises(InputError, match=r"no word has Name=\.\.\. in MISC.*as the file spells it"):
        read_corpus(path, label_column="MISC:Name")
    assert read_corpus(path, label_column="MISC:name").labels == [["B-LOC"]]
    with pytest.raises(ValueError, match="or a key such as MISC:name"):
        read_corpus(path, label_column="UPOS:name")


def test_a_predicted_key_leaves_the_others(file_with):
    path = file_with(with_misc("_", "name=O|SpaceAfter=No", "A=1", "name=B-X"), "a.conllu")
    reader = Conllu(path, "utf-8", Layout("MISC:name", has_labels=False))
    written = reader.annotate(next(reader.read()), ["O", "B-LOC", "I-LOC", "_"])
    assert written == with_misc("name=O", "name=B-LOC|SpaceAfter=No", "A=1|name=I-LOC", "_")


def test_a_predicted_feature_keeps_the_features_sorted(file_with):
    reader = Conllu(file_with(SAMPLE), "utf-8", Layout("FEATS:Mood", has_labels=False))
    written = reader.annotate(next(reader.read()), ["Ind", "_", "_", "_"])
    assert SAMPLE.replace("VerbForm", "Mood=Ind|VerbForm").startswith(written)


@pytest.mark.parametrize(
    ("column", "label", "n_kept"),
    [("HEAD", (0, "root"), 0), ("DEPREL", "dep", 0), ("UPOS", "X", 2)],
)
def test_a_new_tree_leaves_no_stale_enhanced_dependencies(file_with, column, label, n_kept):
    content = SAMPLE.replace("root\t_", "root\t0:root", 1)
    reader = Conllu(file_with(content), "utf-8", Layout(column, has_labels=False))
    lines = reader.annotate(next(reader.read()), [label] * 4).splitlines()[1:7]
    assert [line.split("\t")[0] for line in lines] == ["1-2", "1", "2", "2.1", "3", "4"]
    assert sum(line.split("\t")[8] != "_" for line in lines) == n_kept
