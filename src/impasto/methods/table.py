"""Each method's way from styles to a renderer."""

from collections.abc import Callable, Mapping

from impasto.blend import StyleBlend
from impasto.methods import adain, dumoulin, gatys, meta, partial, swap
from impasto.methods.renderer import Renderer
from impasto.options.painting import MethodName, StyleOptions
from impasto.runtime.context import Runtime

PREPARE: Mapping[MethodName, Callable[[StyleBlend, StyleOptions, Runtime], Renderer]] = {
    "meta": meta.prepare,
    "gatys": gatys.prepare,
    "partial": partial.prepare,
    "swap": swap.prepare,
    "adain": adain.prepare,
    "liu": meta.prepare,
    "shen": meta.prepare,
    "dumoulin": dumoulin.prepare,
}
