"""Text in any script, reduced to terms that survive rewording."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import fsum, hypot, sqrt

Terms = Mapping[str, float]

STEM_LENGTH = 6
# The weight of a word that fits any finding, and of a fragment of unspaced text.
HALF = 0.5

# These lists are fixed, not counted from the reports at hand: among two or three reports, the words
# that they share would look like the common ones.
_GRAMMAR_BY_LANGUAGE = {
    "English": """a an the and or but if of to in on at by for from with as is are was were be been
        being it its this that these those which when while where so than then not no can could may
        might will would should do does did has have had t s isn doesn don won into instead because
        since also only any all e g there they their via here never""",
    "French": """le la les un une des du de d l n et ou est sont ne pas que qui dans pour par sur
        avec ce cette il elle peut être au aux si""",
    "German": """der die das den dem ein eine einen einer und oder ist sind wird werden nicht kann
        wenn mit von zu im bei für auf""",
    "Spanish and Portuguese": """el los las una del en es se por para con sin puede al um uma não
        da em é pode""",
    "Russian": "в на не и или с к по из за от для при что это если может быть как но то без",
}

# Chinese and Japanese have no spaces, so their filler is cut out of a run of characters.
HAN_GRAMMAR = re.compile(
    "可能性?|問題|问题|場合|必要|発生|导致|導致|存在|没有|沒有|使用|[的了在是会會被和与未时時中]"
)

_STOCK_WORDS = """missing check error bug issue problem defect potential potentially possible risk
    vulnerability security validation value cause use used using call code line function method
    incorrect wrong handle unhandled fail lead result without fix エラー チェック バグ"""

_DEFECT_WORDS = """injection xss csrf ssrf traversal race deadlock leak overflow null zero infinite
    インジェクション リーク ゼロ 注入 零 инъекция утечка"""

SYNONYMS = {"0": "zero"} | dict.fromkeys(("null", "none", "nil", "nullptr"), "null")

_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
_HIRAGANA = "\u3041-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc"
_UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
_HANGUL = "\uac00-\ud7a3"
_WORD = re.compile(
    f"[{_HAN}]+|[{_KATAKANA}]+|[{_UNSPACED}]+|[{_HANGUL}]+"
    rf"|[^\W{_HAN}{_HIRAGANA}{_KATAKANA}{_UNSPACED}{_HANGUL}]+"
)
_SCRIPT = re.compile(f"(?P<han>[{_HAN}])|(?P<unspaced>[{_UNSPACED}])|(?P<hangul>[{_HANGUL}])")
_JOINT = re.compile(r"_+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_ENDING = re.compile(r"(?<=...)(ing|ed|es|ly|e|(?<!s)s|[аеиоуыьюя]{1,2}[вмх]?)$")
_QUOTED = re.compile(r"`[^`\n]+`")
_CODE_SHAPE = re.compile(r"\w[_.]\w|[a-z][A-Z]|\w[(\[]", re.ASCII)
_CODE_RUN = re.compile(r"[\w.]+(?:\([^()\n]*\)|[(\[])?", re.ASCII)


def plain(text: str) -> str:
    """The text without accents or full-width forms."""
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text)
    return unicodedata.normalize(
        "NFC", "".join(c for c in letters if not unicodedata.category(c).startswith("M"))
    )


def words(text: str) -> list[str]:
    """Words and whole identifiers. Hiragana, which mostly carries grammar, only separates them."""
    return _WORD.findall(HAN_GRAMMAR.sub(" ", plain(text)))


def is_phrase(word: str) -> bool:
    """Whether a run of an unspaced script is too long to be one word."""
    return len(word) > 4 and _SCRIPT.match(word) is not None


def code_words(text: str) -> set[str]:
    """The words written as code. An exception's name is left out: it says what goes wrong."""
    text = plain(text)
    code = _QUOTED.findall(text) + [r for r in _CODE_RUN.findall(text) if _CODE_SHAPE.search(r)]
    return {
        word
        for word in _WORD.findall(" ".join(code))
        if not word.endswith(("Error", "Exception")) and word.casefold() not in SYNONYMS
    }


def _stem(word: str) -> str:
    word = SYNONYMS.get(word, word)
    return _ENDING.sub("", word.rstrip("ー"))[:STEM_LENGTH] if word.isalpha() else word


_GRAMMAR = frozenset(plain(word) for word in " ".join(_GRAMMAR_BY_LANGUAGE.values()).split())
_STOCK = frozenset(_stem(plain(word)) for word in _STOCK_WORDS.split())
_DEFECTS = frozenset(_stem(plain(word)) for word in _DEFECT_WORDS.split())


def _fragments(run: str, size: int) -> Iterator[str]:
    return (run[at : at + size] for at in range(len(run) - size + 1))


@lru_cache(maxsize=1 << 16)
def terms_of(word: str) -> tuple[str, ...]:
    script = _SCRIPT.match(word)
    if script is None:
        parts = (part.casefold() for part in _JOINT.split(word))
        return tuple(_stem(part) for part in parts if part and part not in _GRAMMAR)
    if script["han"]:
        return (*word, *_fragments(word, 2))
    if script["hangul"]:
        return (word[:2],)  # particles follow the stem without a space
    return tuple(_fragments(word, 3))


@lru_cache(maxsize=1 << 16)
def weight(term: str) -> float:
    script = _SCRIPT.match(term)
    return HALF if term in _STOCK or (script and not script["hangul"]) else 1.0


def is_specific(term: str) -> bool:
    """Whether a term says something about one defect that it would not say about any other."""
    return term not in _STOCK


def evidence(terms: set[str]) -> float:
    """About how many words these terms amount to. A defect's name counts twice."""
    # A word of two Han characters gives three fragments.
    return fsum(1 if weight(term) == 1 else 1 / 3 for term in terms) + len(terms & _DEFECTS)


def weigh(text: list[str]) -> dict[str, float]:
    """The terms of some words. A repeat adds weight, but less each time."""
    counts = Counter(term for word in text for term in terms_of(word))
    return {term: weight(term) * sqrt(count) for term, count in counts.items()}


def cosine(a: Terms, b: Terms) -> float:
    shared = a.keys() & b.keys()
    if not shared:
        return 0.0
    # fsum is exact, so the order of a set cannot tip a comparison.
    return fsum(a[term] * b[term] for term in shared) / (hypot(*a.values()) * hypot(*b.values()))
