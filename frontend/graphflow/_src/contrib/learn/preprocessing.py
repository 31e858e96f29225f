"""Turning documents into rows of word ids."""

from __future__ import annotations

import collections
import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NoReturn, Self

import numpy as np

from graphflow_format.ir.dtypes import Array
from graphflow_format.system.atomic import replacing
from graphflow_format.system.os_errors import translated_errors

# From documents, which may be of any type, to the tokens of each.
Tokenizer = Callable[[Iterable[Any]], Iterable[Iterable[Any]]]

# An acronym, a leading word of CamelCase, or a run of letters, digits, hyphens and apostrophes.
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w-]+")
_FORMAT = "graphflow vocabulary 1"


def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    """Split each document into words, leaving out punctuation and splitting CamelCase."""
    return map(_WORD.findall, iterator)


def _missing_tokenizer(_: Iterable[object]) -> NoReturn:
    raise ValueError(
        "This vocabulary was made with a tokenizer_fn, which a file does not hold."
        " Pass it again: VocabularyProcessor.restore(filename, tokenizer_fn)."
    )


class CategoricalVocabulary:
    """Numbers categories as they first appear. Id 0 is for unknown ones."""

    def __init__(self, unknown_token: Hashable = "<UNK>", support_reverse: bool = True) -> None:
        self._support_reverse, self._freeze = support_reverse, False
        self._freq: collections.Counter[Hashable] = collections.Counter()
        self._number([unknown_token])

    def _number(self, categories: list[Any]) -> None:
        self._reverse_mapping = categories
        self._mapping = {category: index for index, category in enumerate(categories)}

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        """Stop giving ids to new categories, or with False start again."""
        self._freeze = freeze

    def get(self, category: Hashable) -> int:
        """The id of a category. A new one gets the next id, or 0 if the vocabulary is frozen."""
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self)
            self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Hashable, count: int = 1) -> None:
        """Count `count` more occurrences of a category."""
        if self.get(category):
            self._freq[category] += count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keep counts strictly between the limits. Ids then go by falling count, then by name."""
        ranked = sorted(self._freq, key=lambda x: (-self._freq[x], isinstance(x, str), x))
        limit = max_frequency if max_frequency > 0 else np.inf
        kept = {x: self._freq[x] for x in ranked if min_frequency < self._freq[x] < limit}
        self._freq = collections.Counter(kept)
        self._number([self._reverse_mapping[0], *kept])

    def reverse(self, class_id: int) -> Any:
        """The category that has this id."""
        if not self._support_reverse:
            raise ValueError("This vocabulary was made with support_reverse=False")
        return self._reverse_mapping[class_id]


class VocabularyProcessor:
    """Each document becomes `max_document_length` ids, cut short or padded with zeros."""

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: CategoricalVocabulary | None = None,
        tokenizer_fn: Tokenizer | None = None,
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer: Tokenizer = tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[object], unused_y: object = None) -> Self:
        """Learn the vocabulary of the documents, and freeze it."""
        for tokens in self._tokenizer(raw_documents):
            for token in tokens:
                self.vocabulary_.add(token)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def fit_transform(
        self, raw_documents: Iterable[object], unused_y: object = None
    ) -> Iterator[Array]:
        """`fit`, and then `transform` the same documents."""
        if isinstance(raw_documents, Iterator):
            raw_documents = list(raw_documents)
        return self.fit(raw_documents).transform(raw_documents)

    def transform(self, raw_documents: Iterable[object]) -> Iterator[Array]:
        """A vector of ids for each document."""
        for tokens in self._tokenizer(raw_documents):
            ids = np.zeros(self.max_document_length, np.int64)
            for index, token in zip(range(len(ids)), tokens, strict=False):
                ids[index] = self.vocabulary_.get(token)
            yield ids

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        """For each vector of ids, its words joined by spaces."""
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename: str) -> None:
        """Write the processor as JSON, so that restoring it runs no code."""
        words = self.vocabulary_
        content = {
            "format": _FORMAT,
            "max_document_length": int(self.max_document_length),
            "min_frequency": int(self.min_frequency),
            "own_tokenizer": self._tokenizer is not tokenizer,
            "frozen": words._freeze,
            "support_reverse": words._support_reverse,
            "counts": [(word, words._freq[word]) for word in words._reverse_mapping],
        }
        with translated_errors(filename), replacing(filename) as file:
            file.write(json.dumps(content).encode())

    @classmethod
    def restore(cls, filename: str, tokenizer_fn: Tokenizer | None = None) -> Self:
        """Read what `save` wrote. A file holds no `tokenizer_fn`, so pass that again."""
        with translated_errors(filename), open(filename, "rb") as file:
            text = file.read()
        try:
            content = json.loads(text)
            if content["format"] != _FORMAT:
                raise ValueError(content["format"])
            (unknown, _), *counts = content["counts"]
            words = CategoricalVocabulary(unknown, content["support_reverse"])
            for word, count in counts:
                words.add(word, count)
            words.freeze(content["frozen"])
            tokenizer_fn = tokenizer_fn or (
                _missing_tokenizer if content["own_tokenizer"] else None
            )
            return cls(
                content["max_document_length"], content["min_frequency"], words, tokenizer_fn
            )
        except (ValueError, LookupError, TypeError) as error:
            raise ValueError(
                f"{filename} is not a vocabulary that graphflow saved. TensorFlow's are pickles,"
                " which can run code and are not read: fit the vocabulary again and save it."
            ) from error
