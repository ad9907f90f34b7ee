import pytest

import latticework as lw

TOKENS = [["NA", '"', "null"], [",", ";", "Málaga"]]
LABELS = [["B-PER", "O", "O"], ["O", "O", "B-LOC"]]
CLEAN = 'sentence,token,label\n1,NA,B-PER\n1,"""",O\n1,null,O\n2,",",O\n2,;,O\n2,Málaga,B-LOC\n'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
        "Export of 3 May,,\n,,\n" + CLEAN + ",,\n\n",
        CLEAN.replace("sentence,token,label", "Sentence #, Word, Tag").replace("\n1,n", "\n,n"),
        CLEAN.replace("sentence,", "utt,"),
        CLEAN.replace("\n1,null", "\n,,\n \n1,null"),
        CLEAN.replace("\n2,", "\nsentence,token,label\n2,", 1),
        CLEAN.replace('""""', '"'),
        'sep=;\nWORD;NER;sentence_id\nNA;B-PER;a\n"""";O;a\nnull;O;a\n,;O;b\n";";O;b\nMálaga;B-LOC;b\n',
        'word\ttag\nNA\tB-PER\n"\tO\nnull\tO\n\t\n,\tO\n;\tO\nMálaga\tB-LOC\n',
        ',doc_id,sent_id,token_id,word,tag\n0,1,1,1,NA,B-PER\n1,1,1,2,"""",O\n2,1,1,3,null,O\n'
        '3,2,1,1,",",O\n4,2,1,2,;,O\n5,2,1,3,Málaga,B-LOC\n',
    ],
)
def test_each_form_gives_the_clean_result(file_with, text):
    corpus = lw.read_corpus(file_with(text, "a.csv"))
    assert (corpus.tokens, corpus.labels) == (TOKENS, LABELS)


def test_other_columns_are_input_and_the_label_can_be_named(file_with):
    path = file_with("sentence,ner,word,pos\n1,B-PER,Ada,NNP\n", "a.csv")
    assert lw.read_corpus(path) == lw.Corpus([[("Ada", "NNP")]], [["B-PER"]])
    assert lw.read_corpus(path, label_column="POS") == lw.Corpus([[("Ada", "B-PER")]], [["NNP"]])


def test_two_bare_quote_marks_swallow_no_rows(file_with):
    path = file_with('sentence,word,tag\n1,",O\n1,Ada,B-PER\n1,",O\n', "a.csv")
    assert lw.read_corpus(path).tokens == [['"', "Ada", '"']]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,Ada,B-PER\n", "no header"),
        ("sentence,word,tag\n1,Ada,O\n1,,,O\n", "line 3: the row has 4 cells"),
        ("sentence,word,tag\n1,,O\n", "line 2: the token is empty"),
        ("sentence,word,tag\n1,Ada,\n", "line 2: the label is empty"),
        ("sentence,word\n1,Ada\n", "line 1: there is no label column"),
        ("word,tag\n" + "Ada,O\n" * 300, "where a sentence ends"),
        ("text,label\nAda went to Rome,good\n", "whole texts"),
    ],
)
def test_a_fault_is_named(file_with, text, message):
    with pytest.raises(lw.InputError, match=message):
        lw.read_corpus(file_with(text, "a.csv"), has_labels=True)


def test_a_sheet_that_was_sorted_by_word_is_noticed(file_with):
    with pytest.warns(UserWarning, match="line 4: the sentence id '1' came earlier"):
        lw.read_corpus(file_with("sentence,word,tag\n1,a,O\n2,b,O\n1,c,O\n", "a.csv"))
