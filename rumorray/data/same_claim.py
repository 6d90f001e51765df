"""Groups of posts that one reading serves for: near-duplicates that agree in their figures and denials."""

import unicodedata
from collections.abc import Hashable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from rumorray.data.arrays import Ints, group_codes
from rumorray.data.schema import STRING
from rumorray.data.similar import duplicate_groups

# Accents, Arabic vowel marks, hamzas and the stretching stroke, and invisible marks. Other scripts' marks are vowels.
_UNREAD = r"[\x{300}-\x{36f}\x{640}\x{64b}-\x{65f}\x{670}\p{Cf}]+"
_VARIANTS = {"ى": "ي", "ی": "ي", "ة": "ه", "ک": "ك", "ٱ": "\u0627"}  # noqa: RUF001
_VARIANTS |= {"ß": "ss", "\u0131": "i", "ł": "l", "ø": "o"}
_VARIANTS |= {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)}


def folded(texts: pa.Array) -> pa.Array:
    """In lower case, without accents, and with one spelling of Arabic's letters and digits."""
    lower = pc.utf8_lower(texts.cast(STRING))
    is_due = pc.invert(pc.string_is_ascii(lower)).fill_null(False)
    plain = pc.replace_substring_regex(pc.utf8_normalize(lower.filter(is_due), "NFKD"), _UNREAD, "")
    varies = pc.match_substring_regex(plain, f"[{''.join(_VARIANTS)}]")
    table = str.maketrans(_VARIANTS)
    usual = pa.array([text.translate(table) for text in plain.filter(varies).to_pylist()], STRING)
    return pc.replace_with_mask(lower, is_due, pc.utf8_lower(pc.replace_with_mask(plain, varies, usual)))


def _words(listed: str) -> frozenset[str]:
    return frozenset(folded(pa.array([listed]))[0].as_py().split())


# English, Dutch, Spanish, Portuguese, French, German, Italian, Turkish, Bulgarian, Russian, Arabic, Hindi, Chinese.
_DENIALS = _words(
    "no not never none nobody nothing neither nor without cannot cant dont doesnt didnt isnt arent wasnt werent hasnt "
    "havent hadnt wont wouldnt couldnt shouldnt aint niet geen nooit niemand niets zonder nunca jamás ningún ninguna "
    "ninguno nadie nada ni sin tampoco não nenhum nenhuma sem ne pas jamais aucun aucune sans nicht kein keine keinen "
    "nie ohne non nessuno senza değil yok не няма нито никога никой без нет ни никогда "
    "لا لم لن ليس ليست ولا ولم ولن وليس ما غير عدم بدون مش नहीं 不 没 沒 未 无 無 非"
)
# Words that turn a claim round, or spell out a figure.
_DECISIVE = _words(
    "false fake untrue hoax myth debunked deny denies denied nep onwaar ontkent falso falsa bulo desmiente niega faux "
    "falsch фалшива невярно отрече фейк ينفي تنفي نفى نفت كاذب شائعة إشاعة 假 "
    "rose rise rises risen up increase increased increases more higher positive safe effective legal guilty "
    "fell fall falls fallen down decrease decreased decreases drop dropped drops less fewer lower negative "
    "meer minder stijgt daalt menos sube baja aumenta disminuye повече расте пада ارتفاع انخفاض "
    "unsafe ineffective illegal innocent "
    "zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty half dozen dozens "
    "hundred hundreds thousand thousands million millions billion billions trillion "
    "twee drie vier vijf tien honderd duizend miljoen miljard dos tres cuatro cinco diez cien mil miles millón "
    "millones двама трима две три хиляди милиона милиарда ألف آلاف مليون ملايين مليار "
    "二 两 三 四 五 六 七 八 九 十 百 千 万 亿"
)
# The digits of a link, an account or a disease's name are no figures.
_NAMES = regex.compile(r"https?://\S*|\bwww\.\S+|pic\.twitter\.com/\S+|@\w+|&#?\w+;|(?:covid|ковид|كوفيد)\W?_?19")
_CONTRACTION = regex.compile(r"(?<=n)['\u2019](?=t\b)")
_TOKEN = regex.compile(r"(?:(?<!\S)[-\u2212])?\d+(?:[.,\u066b\u066c]\d+| \d{3}\b)*[kmb%]?|\p{Han}|[\pL\pM]+")
_THOUSANDS = regex.compile(r"(?<!^0)[.,\u066c ](?=\d{3}(?!\d))")


def same_claim_groups(texts: pa.Array) -> Ints:
    """A group number for each text, from 0 without a gap. A missing text is a group of its own."""
    plain = folded(texts)
    distinct = plain.drop_null().unique()
    loose = duplicate_groups(distinct)
    in_doubt = np.flatnonzero(np.bincount(loose, minlength=1)[loose] > 1)
    versions: dict[Hashable, int] = {}
    for place, text in zip(in_doubt, distinct.take(in_doubt).to_pylist(), strict=True):
        loose[place] = len(distinct) + versions.setdefault((loose[place], _substance(text)), len(versions))
    return group_codes(pa.array(loose).take(pc.index_in(plain, distinct)))


def _substance(text: str) -> tuple[str, ...]:
    """In order: its figures, its decisive words, and each denial with the word that follows."""
    tokens = _TOKEN.findall(_CONTRACTION.sub("", _NAMES.sub(" ", text)))
    found = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        if token in _DENIALS:
            found.append(f"{token} {following}")
        elif token in _DECISIVE:
            found.append(token)
        elif any(map(str.isdecimal, token)):
            digits = "".join(str(unicodedata.decimal(each, each)) for each in token)
            found.append(regex.sub("[,\u066b]", ".", _THOUSANDS.sub("", digits)))
    return tuple(found)
