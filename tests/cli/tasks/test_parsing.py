"""The parser's commands."""

SENTENCE = """\
# text = Her kite flew
1\tHer\ther\tPRON\tPRP$\t_\t2\tnmod\t_\t_
2\tkite\tkite\tNOUN\tNN\t_\t3\tnsubj\t_\t_
3\tflew\tfly\tVERB\tVBD\t_\t0\troot\t_\t_

"""


def test_las_ignores_subtypes(run, write):
    run("train", "parser", write("train.conllu", SENTENCE * 3), "-o", "m.lw")
    for relation, las in ("nmod:poss", 1), ("det:poss", 2 / 3):
        gold = write("gold.conllu", SENTENCE.replace("nmod", relation))
        assert run("evaluate", "m.lw", gold, "--json").json()["las"] == las


def test_words_without_tags_are_parsed_once_a_tagger_has_filled_them_in(run, write):
    train = write("train.conllu", SENTENCE * 3)
    run("train", "parser", train, "-o", "m.lw")
    bare = write("bare.conllu", SENTENCE.replace("PRON", "_").replace("\t2\tnmod", "\t_\t_"))
    assert "line 2: UPOS is missing" in run("predict", "m.lw", bare).error()
    run("train", "crf", train, "-o", "tagger.lw")
    run("predict", "tagger.lw", bare, "-o", "tagged.conllu")
    assert run("predict", "m.lw", "tagged.conllu").out == SENTENCE
