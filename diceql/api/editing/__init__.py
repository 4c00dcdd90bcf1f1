"""What an editor or a prompt needs to know about each dialect."""

from diceql.api.editing.completion import enclosing_call, suggestions
from diceql.api.editing.reading import highlights, looks_like_anydice, named_numbers
from diceql.api.editing.spellings import spellings
from diceql.api.editing.vocabulary import TOPICS, examples, functions, keywords, latest_definitions, topic_of, words_of

__all__ = [
    "TOPICS",
    "enclosing_call",
    "examples",
    "functions",
    "highlights",
    "keywords",
    "latest_definitions",
    "looks_like_anydice",
    "named_numbers",
    "spellings",
    "suggestions",
    "topic_of",
    "words_of",
]
