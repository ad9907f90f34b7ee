from hypothesis import example, given
from hypothesis import strategies as st

from latticework.features.kernels.hashing import BASE, PRIME
from latticework.features.strings import Strings


@given(st.lists(st.text()))
@example(["", "\0", "\0\0", "\U0010ffff" * 100, "a" * 64, "a" * 65])
def test_keys_agree_with_exact_arithmetic(texts):
    strings = Strings.pack(texts)
    assert strings.unpack() == texts
    for text, key, power in zip(texts, *map(list, strings.hashes()), strict=True):
        data = text.encode()
        assert key == sum((byte + 1) * BASE**i for i, byte in enumerate(data[::-1])) % PRIME
        assert power == pow(BASE, len(data), PRIME)
