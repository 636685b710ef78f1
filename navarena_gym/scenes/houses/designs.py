"""The function that builds each category and each fitting. It stays within the size that it is given."""

from collections.abc import Callable

from navarena_gym.scenes.houses import designs_decor as decor
from navarena_gym.scenes.houses import designs_fittings as fittings
from navarena_gym.scenes.houses import designs_fixtures as fixtures
from navarena_gym.scenes.houses import designs_furniture as furniture
from navarena_gym.scenes.houses import designs_objects as objects
from navarena_gym.scenes.houses.categories import Size
from navarena_gym.scenes.houses.shapes import Builder

Design = Callable[[Builder, Size, int], None]  # The last argument is the style.

_NAMESAKES: tuple[Design, ...] = (
    *(fixtures.bathtub, fixtures.shower, fixtures.toilet, fixtures.towel_rail, fixtures.washbasin),
    *(decor.ceiling_lamp, decor.coat_stand, decor.curtain, decor.fireplace, decor.floor_lamp, decor.mirror),
    *(decor.piano, decor.picture, decor.plant, decor.radiator, decor.rug, decor.table_lamp, decor.television),
    *(fittings.door_leaf, fittings.front_door, fittings.stairs, fittings.window),
    *(fixtures.cooker_hood, fixtures.counter, fixtures.fridge, fixtures.kitchen_island, fixtures.sink, fixtures.stove),
    *(fixtures.wall_cabinet, fixtures.washing_machine),
    *(objects.basket, objects.book, objects.bottle, objects.bowl, objects.camera, objects.candle, objects.clock),
    *(objects.hat, objects.kettle, objects.laptop, objects.mug, objects.radio, objects.saucepan, objects.teddy_bear),
    *(objects.toaster, objects.vase),
    *(furniture.bed, furniture.bench, furniture.chair, furniture.office_chair, furniture.sofa, furniture.stool),
    *(furniture.bookshelf, furniture.desk, furniture.dresser, furniture.filing_cabinet, furniture.nightstand),
    *(furniture.side_table, furniture.sideboard, furniture.television_stand, furniture.wardrobe),
)

DESIGNS: dict[str, Design] = {
    **{design.__name__.replace("_", " "): design for design in _NAMESAKES},
    **dict.fromkeys(("coffee table", "console table", "dining table"), furniture.table),
    **dict.fromkeys(("archway", "door"), fittings.doorway),
    "armchair": furniture.sofa,
}
