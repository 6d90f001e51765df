"""The choices of `predict`. This imports nothing heavy, so that the command line can offer them."""

from typing import Literal

from rumorray.choices import OutputFormat

ReadingFormat = Literal["xlsx", "html"]  # queues for people
PredictFormat = Literal[OutputFormat, ReadingFormat]
Order = Literal["priority", "uncertain"]

STORY_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
