"""The CRF layer in a transformer model of your own, fine-tuned on files with IOB2 tags.

    python examples/transformer_crf.py google-bert/bert-base-cased train.conll test.conll

It needs the `transformers` extra. `lw.nn.NeuralTagger` does the same job with no code to write.
"""

import argparse

import torch
from torch.utils.data import DataLoader
from transformers import AutoModel, AutoTokenizer

import latticework as lw
from latticework.nn import ChainCRF


class Tagger(torch.nn.Module):
    def __init__(self, name, tags):
        super().__init__()
        self.encoder = AutoModel.from_pretrained(name)
        self.scores = torch.nn.Linear(self.encoder.config.hidden_size, len(tags))
        self.crf = ChainCRF(len(tags), start_end=True, labels=tags, scheme="IOB2")

    def forward(self, inputs, word_starts, labels=None):
        """The loss if there are labels, and otherwise the best tag at each word's first piece."""
        emissions = self.scores(self.encoder(**inputs).last_hidden_state)
        # The mask leaves out special tokens, padding and later pieces, so the chain links words.
        if labels is None:
            return self.crf.decode(emissions, word_starts)
        return self.crf.loss(emissions, labels, word_starts, reduction="token_mean")


def encode(tokenizer, sentences, device):
    """The encoder's inputs, and a mask that is true once for each word, in order.

    A sentence that is too long for the encoder goes on in the next row.
    """
    # A word such as a zero-width space has no pieces, and would lose its place.
    sentences = [
        [w if tokenizer.tokenize(w) else tokenizer.unk_token for w in s] for s in sentences
    ]
    inputs = tokenizer(
        sentences,
        is_split_into_words=True,
        padding=True,
        truncation=True,
        return_overflowing_tokens=True,
        return_tensors="pt",
    )
    word_starts, latest = torch.zeros_like(inputs["input_ids"], dtype=torch.bool), None
    for row, sentence in enumerate(inputs.pop("overflow_to_sample_mapping").tolist()):
        for piece, word in enumerate(inputs.word_ids(row)):
            if word is not None and (sentence, word) != latest:
                word_starts[row, piece], latest = True, (sentence, word)
    return inputs.to(device), word_starts.to(device)


def train(model, tokenizer, sentences, gold, tags, epochs, rate):
    # The new weights start from nothing, so they need far longer steps than the encoder.
    head = [*model.scores.parameters(), *model.crf.parameters()]
    groups = [{"params": model.encoder.parameters()}, {"params": head, "lr": 5e-3}]
    optimizer, device = torch.optim.AdamW(groups, lr=rate), model.encoder.device
    examples = list(zip(sentences, gold, strict=True))
    model.train()
    for _ in range(epochs):
        for batch in DataLoader(examples, batch_size=16, shuffle=True, collate_fn=list):
            inputs, word_starts = encode(tokenizer, [words for words, _ in batch], device)
            ids = [tags.index(tag) for _, sentence_tags in batch for tag in sentence_tags]
            labels = torch.full_like(inputs["input_ids"], -100)
            labels[word_starts] = torch.tensor(ids, device=device)
            optimizer.zero_grad()
            model(inputs, word_starts, labels).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()


@torch.no_grad()
def predict(model, tokenizer, sentences, tags):
    model.eval()
    predicted = []
    for batch in DataLoader(sentences, batch_size=16, collate_fn=list):
        inputs, word_starts = encode(tokenizer, batch, model.encoder.device)
        ids = model(inputs, word_starts)[word_starts].split([len(words) for words in batch])
        predicted += [[tags[i] for i in row.tolist()] for row in ids]
    return predicted


def read(path, encoding):
    """A file's words and tags, without any columns between them."""
    corpus = lw.read_corpus(path, encoding=encoding)
    return [
        [t if isinstance(t, str) else t[0] for t in row] for row in corpus.tokens
    ], corpus.labels


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", help="a hub name or a folder")
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--encoding", default="utf-8")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--rate", type=float, default=3e-5, help="the encoder's learning rate")
    options = parser.parse_args(arguments)

    torch.manual_seed(0)
    sentences, gold = read(options.train, options.encoding)
    test_sentences, test_gold = read(options.test, options.encoding)
    tags = sorted({tag for row in gold for tag in row})
    tokenizer = AutoTokenizer.from_pretrained(options.encoder, add_prefix_space=True)
    model = Tagger(options.encoder, tags).to("cuda" if torch.cuda.is_available() else "cpu")
    train(model, tokenizer, sentences, gold, tags, options.epochs, options.rate)
    predicted = predict(model, tokenizer, test_sentences, tags)
    print(f"span F1 {lw.metrics.span_f1(test_gold, predicted):.4f}")


if __name__ == "__main__":
    main()
