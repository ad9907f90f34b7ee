"""Word lists and cluster files, as users save them."""

import csv
import gzip
import json

import numpy as np
import pytest

from latticework.errors import InputError
from latticework.features.clusters import Clusters
from latticework.features.lexicons import Lexicons

ENTRIES = ["Málaga", "Washington, D.C.", "10"]
PATHS = {"año": "0110", "10": "10", "#": "111"}


def written(folder, name, text):
    content = text if isinstance(text, bytes) else text.encode()
    (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return folder / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("city", "Málaga\nWashington, D.C.\n10"),
        ("city.txt.gz", "\ufeffMálaga \r\n\r\n  Washington, D.C.\r\n10\t\r\n"),
        ("city.txt", "Málaga\t571,026\nWashington, D.C.\t6.9e5\n10\t1\n"),
        ("city.tsv", "name\tcount\nMálaga\t5\nWashington, D.C.\t6\n10\t1\n"),
        ("city.csv", 'Málaga\n"Washington, D.C."\n\n10\n'),
        ("city.csv", "name;count\nMálaga;5\nWashington, D.C.;6\n10;1\n"),
        ("city.txt", '"Málaga"\n"Washington, D.C."\n"10"\n'),
        ("city.json", json.dumps(ENTRIES)),
        ("all.json", json.dumps({"city": ENTRIES})),
    ],
)
def test_a_word_list_gives_its_entries(tmp_path, name, text):
    assert Lexicons.read(written(tmp_path, name, text)).as_setting() == {"city": ENTRIES}


def test_a_folder_has_a_list_in_each_file(tmp_path):
    for name in "b.txt", "a.txt", ".hidden":
        written(tmp_path, name, name)
    assert Lexicons.read(str(tmp_path)).as_setting() == {"a": ["a.txt"], "b": ["b.txt"]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("paths", "0110\taño\t25\n10\t10\t3\n111\t#\t1\n"),
        ("paths.gz", "\ufeff0110  año 25\r\n\r\n10 10 3\r\n111 # 1"),
        ("words.tsv", "año\t0110\n10\t10\n#\t111\n"),
        ("words.csv", "word,path\naño,0110\n10,10\n#,111\n"),
        ("words.json.gz", json.dumps(PATHS | {"none": 0})),
    ],
)
def test_a_cluster_file_gives_each_word_its_path(tmp_path, name, text):
    assert Clusters.read(written(tmp_path, name, text)).as_setting() == PATHS


@pytest.mark.parametrize("seed", range(10))
def test_random_words_come_back_as_they_were_written(tmp_path, seed):
    rng = np.random.default_rng(seed)
    words = sorted({"".join(rng.choice(list("aé北01,;\"'#\\"), 3)) for _ in range(20)})
    paths = {word: "".join(rng.choice(list("01"), rng.integers(1, 9))) for word in words}
    rows = "".join(f"{path}\t{word}\t7\n" for word, path in paths.items())
    assert Clusters.read(written(tmp_path, "paths", rows)).as_setting() == paths
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([word, 7] for word in words)
    written(tmp_path, "b.txt", "\n".join(words))
    lists = Lexicons.read({"a": tmp_path / "a.csv", "b": tmp_path / "b.txt"}).as_setting()
    assert lists == {"a": words, "b": words}


@pytest.mark.parametrize(
    ("reader", "name", "text", "message"),
    [
        (Lexicons, "a.txt", "Oslo\nMálaga\n".encode("latin-1"), "line 2: .*Save it as UTF-8$"),
        (Lexicons, "a.txt", "city\tOslo\n", "line 1: 'city' has further columns"),
        (Lexicons, "a.csv", "Oslo\nWashington, D.C.\n", "line 2: 'Washington' has further"),
        (Lexicons, "a.csv", 'Oslo\n"Rome\n', "line 2: .*Check its quotes"),
        (Lexicons, "a.txt", "\n", "a.txt: the lexicon 'a' is empty"),
        (Lexicons, "a.json", '{"a": "b.txt"}', "'a' must be an array"),
        (Lexicons, "a.json", '["a",\n]', "line 2: the JSON is malformed"),
        (Lexicons, "a.jsonl", '{"label": "GPE", "pattern": "Oslo"}\n', "line 1: .* is JSON"),
        (Clusters, "paths", "01\ta\t1\n01\tb\t1\n02\tc\t1\n", "line 3: '02 c 1' is no row"),
        (Clusters, "paths", "01\ta\t1\n11\ta\t1\n", "line 2: 'a' is in another cluster"),
        (Clusters, "vectors.txt", "a 0.1 0.2 0.3\n", "line 1: .* is no row"),
        (Clusters, "a.json", '{"a": null}', "a.json: clusters gives"),
        (Clusters, "paths", "", "paths: clusters puts no word"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, reader, name, text, message):
    with pytest.raises(InputError, match=message):
        reader.read(written(tmp_path, name, text))
