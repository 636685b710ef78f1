"""The function that builds each category and each fitting. It stays within the size that it is given."""

from collections.abc import Callable

from navarena_gym.scenes.houses import designs_bathroom as bathroom
from navarena_gym.scenes.houses import designs_decor as decor
from navarena_gym.scenes.houses import designs_fittings as fittings
from navarena_gym.scenes.houses import designs_kitchen as kitchen
from navarena_gym.scenes.houses import designs_objects as objects
from navarena_gym.scenes.houses import designs_seating as seating
from navarena_gym.scenes.houses import designs_storage as storage
from navarena_gym.scenes.houses.categories import Size
from navarena_gym.scenes.houses.shapes import Builder

Design = Callable[[Builder, Size, int], None]  # The last argument is the style.

_NAMESAKES: tuple[Design, ...] = (
    *(bathroom.bathtub, bathroom.shower, bathroom.toilet, bathroom.towel_rail, bathroom.washbasin),
    *(decor.ceiling_lamp, decor.coat_stand, decor.curtain, decor.fireplace, decor.floor_lamp, decor.mirror),
    *(decor.piano, decor.picture, decor.plant, decor.radiator, decor.rug, decor.table_lamp, decor.television),
    *(fittings.door_leaf, fittings.front_door, fittings.stairs, fittings.window),
    *(kitchen.cooker_hood, kitchen.counter, kitchen.fridge, kitchen.kitchen_island, kitchen.sink, kitchen.stove),
    *(kitchen.wall_cabinet, kitchen.washing_machine),
    *(objects.basket, objects.book, objects.bottle, objects.bowl, objects.camera, objects.candle, objects.clock),
    *(objects.hat, objects.kettle, objects.laptop, objects.mug, objects.radio, objects.saucepan, objects.teddy_bear),
    *(objects.toaster, objects.vase),
    *(seating.bed, seating.bench, seating.chair, seating.office_chair, seating.sofa, seating.stool),
    *(storage.bookshelf, storage.desk, storage.dresser, storage.filing_cabinet, storage.nightstand),
    *(storage.side_table, storage.sideboard, storage.television_stand, storage.wardrobe),
)

DESIGNS: dict[str, Design] = {
    **{design.__name__.replace("_", " "): design for design in _NAMESAKES},
    **dict.fromkeys(("coffee table", "console table", "dining table"), storage.table),
    **dict.fromkeys(("archway", "door"), fittings.doorway),
    "armchair": seating.sofa,
}
