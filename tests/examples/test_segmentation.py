from examples import segmentation


def test_edges_clean_up_the_pixels(capsys, tmp_path):
    segmentation.main(tmp_path / "out.png")
    alone, joined = (float(line.split()[-1][:-1]) for line in capsys.readouterr().out.splitlines())
    assert joined > max(alone + 15, 90)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
