"""Whether the heads of a sentence's words form one dependency tree."""

from collections.abc import Sequence


def tree_fault(heads: Sequence[int]) -> tuple[int, str] | None:
    """A word at fault, counted from 0, and what is wrong. None for a tree, or for no words.

    Heads count from 1, and the root's is 0.
    """
    for i, head in enumerate(heads):
        if not 0 <= head <= len(heads):
            return i, f"the head {head} is not a word of this sentence, which has {len(heads)}"
    roots = [i for i, head in enumerate(heads) if head == 0]
    if len(roots) > 1:
        return roots[1], f"there are several roots: word {roots[0] + 1} has the head 0 too"
    cycle = _cycle(heads)
    if not cycle:
        return None
    path = " -> ".join(map(str, [*cycle, cycle[0]]))
    rootless = "" if roots else "there is no root, and "
    return cycle[0] - 1, f"{rootless}the heads form a cycle, {path}"


def _cycle(heads: Sequence[int]) -> list[int]:
    """The words of a cycle, counted from 1, if there is one."""
    reached_from = [-1] + [0] * len(heads)
    for start in range(1, len(heads) + 1):
        word, path = start, []
        while not reached_from[word]:
            reached_from[word] = start
            path.append(word)
            word = heads[word - 1]
        if reached_from[word] == start:
            return path[path.index(word) :]
    return []
