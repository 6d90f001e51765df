"""A prompt and its possible answers as one model's tokens."""

import re
import unicodedata
from datetime import date
from functools import cached_property
from itertools import permutations

from rumorray.errors import UserError
from rumorray.models.encoder.loading import Tokenizer

_TODAY, _FIXED_DAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)"""), date(2025, 1, 1)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Tokens:
    def __init__(self, tokenizer: Tokenizer, *, is_chat: bool) -> None:
        self.tokenizer, self.is_chat = tokenizer, is_chat

    def of_prompt(self, prompt: str) -> list[int]:
        """For a chat model, as a user's message and the start of the reply."""
        text = self._as_plain_text(prompt)
        if self.is_chat:
            text = self.tokenizer.apply_chat_template(
                [{"role": "user", "content": text}],
                chat_template=self._chat_template,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        return self._encode(text, add_special_tokens=not self.is_chat)

    def of_answers(self, answers: tuple[str, ...]) -> list[list[int]]:
        encoded = [self._encode(self._as_plain_text(answer), add_special_tokens=False) for answer in answers]
        for answer, tokens in zip(answers, encoded, strict=True):
            if not tokens or self.tokenizer.unk_token_id in tokens:
                raise UserError(f"The language model cannot write '{answer}'. Give its label another in `answers`.")
        for (answer, tokens), (other, longer) in permutations(zip(answers, encoded, strict=True), 2):
            if longer[: len(tokens)] == tokens:
                raise UserError(
                    f"The answer '{other}' starts with the answer '{answer}', so it could never be the likelier. "
                    "Give one of their labels another in `answers`."
                )
        return encoded

    def _encode(self, text: str, *, add_special_tokens: bool) -> list[int]:
        tokens: list[int] = self.tokenizer.encode(text, add_special_tokens=add_special_tokens, verbose=False)
        return tokens

    def _as_plain_text(self, text: str) -> str:
        """A blank breaks up whatever spells a control token, such as <|im_end|>, as a tokenizer would tidy it."""
        return self._control_tokens.sub(r"\g<0> ", unicodedata.normalize("NFKC", _CONTROL_CHARACTERS.sub("", text)))

    @cached_property
    def _chat_template(self) -> str:
        """Some write today's date, which would change the scores from day to day."""
        return _TODAY.sub(lambda call: repr(_FIXED_DAY.strftime(call[2])), self.tokenizer.get_chat_template())

    @cached_property
    def _control_tokens(self) -> re.Pattern[str]:
        """Matches the first character of each. Not all are marked as special: <think> seldom is."""
        added = self.tokenizer.added_tokens_decoder.values()
        marks = [token.content for token in added if token.special or token.content.startswith(("<", "["))]
        return re.compile(f"(?={'|'.join(map(re.escape, marks))})." if marks else "(?!)")
