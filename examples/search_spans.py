"""A task of your own: find names in text, trained directly on span F1.

Run it as `python examples/search_spans.py`.
"""

import re

import latticework as lw


class Spans:
    """A state is (words, tags so far). The truth and the output are sets of (start, end)."""

    def start(self, words):
        return words, ""

    def is_final(self, state):
        return len(state[1]) == len(state[0])

    def actions(self, state):
        return ["O", "B", "I"] if state[1].endswith(("B", "I")) else ["O", "B"]

    def features(self, state):
        words, tags = state
        word, before = words[len(tags)], words[len(tags) - 1] if tags else ""
        return {"word": word, "before": before, "case+tag": f"{word.istitle()} {tags[-1:]}"}

    def advance(self, state, action):
        return state[0], state[1] + action

    def output(self, state):
        return {match.span() for match in re.finditer("BI*", state[1])}

    def reference(self, state, spans):
        at = len(state[1])
        if "I" in self.actions(state) and any(start < at < end for start, end in spans):
            return "I"
        return "B" if any(start == at for start, _ in spans) else "O"

    def loss(self, state, spans):
        found = self.output(state)
        return 1 - 2 * len(found & spans) / (len(found) + len(spans)) if found or spans else 0


TRAINING = {
    "we met Ada Lovelace in London": {(2, 4), (5, 6)},
    "Alan Turing left for New York": {(0, 2), (4, 6)},
    "it rained in Oslo today": {(3, 4)},
    "nobody came": set(),
}

if __name__ == "__main__":
    learner = lw.SearchLearner(Spans(), algorithm="lols")
    learner.fit([text.split() for text in TRAINING], list(TRAINING.values()))
    words = ["then", "Grace", "Hopper", "flew", "to", "Lima"]
    print([" ".join(words[start:end]) for start, end in sorted(learner.predict([words])[0])])
