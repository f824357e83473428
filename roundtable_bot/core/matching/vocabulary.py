"""Words that say unusually little, or much, about which defect a report means.

The lists are fixed, not counted from the reports at hand: among two or three reports, the words
that they share would look like the common ones.
"""

import re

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
GRAMMAR = frozenset(" ".join(_GRAMMAR_BY_LANGUAGE.values()).split())

# Chinese and Japanese have no spaces, so their filler is cut out of a run of characters.
HAN_GRAMMAR = re.compile(
    "可能性?|問題|问题|場合|必要|発生|导致|導致|存在|没有|沒有|使用|[的了在是会會被和与未时時中]"
)

_STOCK = """missing check error bug issue problem defect potential potentially possible risk
    vulnerability security validation value cause use used using call code line function method
    incorrect wrong handle unhandled fail lead result without fix エラー チェック バグ"""
STOCK = frozenset(_STOCK.split())

_DEFECTS = """injection xss csrf ssrf traversal race deadlock leak overflow null zero infinite
    インジェクション リーク ゼロ 注入 零 инъекция утечка"""
DEFECTS = frozenset(_DEFECTS.split())

SYNONYMS = {"0": "zero"} | dict.fromkeys(("null", "none", "nil", "nullptr"), "null")
