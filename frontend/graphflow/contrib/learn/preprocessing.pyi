from graphflow._src.contrib.learn.preprocessing import (
    CategoricalVocabulary as CategoricalVocabulary,
)
from graphflow._src.contrib.learn.preprocessing import VocabularyProcessor as VocabularyProcessor
from graphflow._src.contrib.learn.preprocessing import tokenizer as tokenizer
