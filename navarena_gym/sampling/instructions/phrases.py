"""The words of the instructions. They were written by a model.

An entry's place in its list decides which episodes get it, so a change here changes the built-in splits.
"""

import re
from collections.abc import Mapping, Sequence

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.tokens import split_words
from navarena_gym.scenes.houses.categories import FURNITURE

LANGUAGES = ("en-US", "zh-CN")
ROOM_KINDS = ("bathroom", "bedroom", "dining room", "hallway", "kitchen", "landing", "living room", "office")
COLOR_NAMES = {paint.word for category in FURNITURE.values() for paint in category.main if paint.word}

# For a walk through rooms.
ROOM_PHRASES = {
    "full turn": ("turn {side}", "go {side}", "head {side}", "take a {side}", "turn to your {side}"),
    "around turn": ("turn around", "turn back", "face the other way"),
    "straight": ("go straight", "walk forward", "keep straight", "head straight on"),
    "pass": (
        "walk past the {item}",
        "pass the {item} on your {side}",
        "go past the {item} on the {side}",
        "keep the {item} to your {side}",
        "continue past the {item}",
    ),
    "cover": ("walk about {count} metres", "go on for about {count} metres", "continue roughly {count} metres"),
    "leave": ("leave the {room}", "exit the {room}", "walk out of the {room}", "head out of the {room}"),
    "enter": ("enter the {room}", "go into the {room}", "walk into the {room}", "step into the {room}"),
    "turn into": (
        "turn {side} into the {room}",
        "enter the {room} on your {side}",
        "take the opening on the {side} into the {room}",
        "go {side} into the {room}",
    ),
    "up": ("go up the stairs", "climb the stairs", "take the stairs up", "head up the stairs"),
    "down": ("go down the stairs", "descend the stairs", "take the stairs down", "head down the stairs"),
    "onto": ("to the {room}",),
    "visit": ("walk up to the {item}", "go over to the {item}", "go as far as the {item}"),
    "stop": (
        "stop next to the {item}",
        "wait by the {item}",
        "stop when you reach the {item}",
        "walk up to the {item} and stop",
        "finish beside the {item}",
    ),
    "opening": ("", "", "", "then ", "next, ", "now ", "from there, "),
    "joint": (" and ", ", then ", ", and "),
}
COUNTS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")

# For a path in any scene. `compass` and `side` run counter-clockwise, from east and from ahead.
PATH_PHRASES = {
    "en-US": {
        "distance": ("{:g} metre", "{:g} metres"),
        "compass": ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east"),
        "side": (
            *("straight ahead", "ahead and to your left", "to your left", "behind you to the left"),
            *("behind you", "behind you to the right", "to your right", "ahead and to your right"),
        ),
        "direction": (
            "Go to the spot about {distance} to the {compass}, {side}.",
            "The goal is roughly {distance} {compass} of you, {side}.",
            "Head for a point about {distance} away to the {compass}, {side}.",
        ),
        "left": ("left",),
        "right": ("right",),
        "slight turn": ("bear {side}", "turn slightly {side}"),
        "full turn": ("turn {side}", "take a {side}"),
        "around turn": ("turn around", "turn back"),
        "straight": ("go straight for about {distance}", "walk about {distance}", "go forward roughly {distance}"),
        "up": ("go up for about {distance}",),
        "down": ("go down for about {distance}",),
        "and": (" and ",),
        "then": (", then ",),
        "route": ("{clauses}. Stop there.", "{clauses}. That is the goal."),
        "object": ("Go to the {name}.", "Find the {name} and stop beside it.", "Make your way to the {name}."),
    },
    "zh-CN": {
        "distance": ("{:g}米", "{:g}米"),
        "compass": ("东", "东北", "北", "西北", "西", "西南", "南", "东南"),
        "side": ("正前方", "左前方", "左侧", "左后方", "正后方", "右后方", "右侧", "右前方"),
        "direction": (
            "前往{compass}方向约{distance}处，它在你的{side}。",
            "目标在{compass}方向，距离约{distance}，位于你的{side}。",
            "走到你{side}约{distance}远的地方，也就是{compass}方向。",
        ),
        "left": ("左",),
        "right": ("右",),
        "slight turn": ("稍向{side}转", "略向{side}偏"),
        "full turn": ("向{side}转", "{side}转"),
        "around turn": ("向后转", "掉头"),
        "straight": ("直行约{distance}", "向前走约{distance}", "前进大约{distance}"),
        "up": ("向上走约{distance}",),
        "down": ("向下走约{distance}",),
        "and": ("，",),
        "then": ("；然后",),
        "route": ("{clauses}，在那里停下。", "{clauses}，即到达目标。"),
        "object": ("走到{name}旁边。", "找到{name}，并在它旁边停下。", "请前往{name}所在的位置。"),
    },
}

_CHINESE_NAMES = dict(
    entry.split("=")
    for line in (
        "armchair=扶手椅,basket=篮子,bathtub=浴缸,bed=床,bench=长凳,book=书,bookshelf=书架,bottle=瓶子,bowl=碗",
        "cabinet=柜子,camera=相机,candle=蜡烛,ceiling lamp=吊灯,chair=椅子,clock=时钟,coat stand=衣帽架",
        "coffee table=茶几,console table=玄关桌,cooker hood=抽油烟机,couch=沙发,counter=操作台,curtain=窗帘,desk=书桌",
        "dining table=餐桌,door=门,dresser=梳妆柜,filing cabinet=文件柜,fireplace=壁炉,floor lamp=落地灯,fridge=冰箱",
        "hat=帽子,kettle=水壶,kitchen island=中岛台,lamp=灯,laptop=笔记本电脑,mirror=镜子,mug=马克杯",
        "nightstand=床头柜,office chair=办公椅,piano=钢琴,picture=挂画,plant=绿植,radiator=暖气片,radio=收音机",
        "refrigerator=冰箱,rug=地毯,saucepan=炖锅,shower=淋浴间,side table=边桌,sideboard=餐边柜,sink=水槽,sofa=沙发",
        "stool=凳子,stove=灶台,table=桌子,table lamp=台灯,teddy bear=泰迪熊,television=电视,television stand=电视柜",
        "toaster=烤面包机,toilet=马桶,towel rail=毛巾架,tv=电视,vase=花瓶,wall cabinet=吊柜,wardrobe=衣柜",
        "washbasin=洗手池,washing machine=洗衣机,window=窗户",
    )
    for entry in line.split(",")
)


class Phrasebook:
    """Chooses among the ways to say each thing. `phrasebook[key]` gives all of them."""

    def __init__(self, phrases: Mapping[str, Sequence[str]], rng: PortableRandom) -> None:
        self._phrases, self._rng = phrases, rng

    def __getitem__(self, key: str) -> Sequence[str]:
        return self._phrases[key]

    def say(self, key: str, **blanks: object) -> str:
        """Choose one of the templates under `key`, and fill in its `blanks`."""
        return self._rng.choice(self._phrases[key]).format(**blanks)


def vocabulary() -> tuple[str, ...]:
    """Return every word that a room-by-room instruction can have, after `<pad>` and `<unk>`."""
    phrases = (re.sub(r"{\w+}", "", phrase) for choices in ROOM_PHRASES.values() for phrase in choices)
    words = split_words(" ".join([*phrases, *COUNTS, *ROOM_KINDS, *FURNITURE, *COLOR_NAMES, "left right onto ."]))
    return ("<pad>", "<unk>", *sorted(set(words)))


def object_name(category: str, language: str) -> str:
    """Return what `category` is called in `language`. One that has no Chinese name here keeps its own."""
    name = category.replace("_", " ")
    return _CHINESE_NAMES.get(name.lower(), name) if language == "zh-CN" else name
