"""Converts between a texture's filters and the codes of a glTF sampler, which are OpenGL's."""

from navarena_gym.scenes.meshes.gltf_data import Json
from navarena_gym.scenes.meshes.mesh import Filter, Filters

_MAGNIFY: dict[int, Filter] = {9728: "nearest", 9729: "linear"}
_MINIFY_AND_MIPMAP: dict[int, tuple[Filter, Filter | None]] = {
    9728: ("nearest", None),
    9729: ("linear", None),
    9984: ("nearest", "nearest"),
    9985: ("linear", "nearest"),
    9986: ("nearest", "linear"),
    9987: ("linear", "linear"),
}


def filters_of(sampler: Json) -> Filters:
    """Return the filters of a glTF `sampler`. One that is absent, or that glTF does not allow there, is linear."""
    minify, mipmap = _MINIFY_AND_MIPMAP.get(sampler.get("minFilter", 0), ("linear", "linear"))
    return Filters(_MAGNIFY.get(sampler.get("magFilter", 0), "linear"), minify, mipmap)


def filter_codes(filters: Filters) -> Json:
    """Return the fields of a glTF sampler that has these `filters`."""
    minifying = filters.minify, filters.mipmap
    return {
        "magFilter": next(code for code, magnify in _MAGNIFY.items() if magnify == filters.magnify),
        "minFilter": next(code for code, pair in _MINIFY_AND_MIPMAP.items() if pair == minifying),
    }
