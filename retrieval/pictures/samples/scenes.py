"""Illustrated landscapes, each determined by its kind and a number."""

from typing import NamedTuple

import numpy as np

from retrieval.pictures.samples import things
from retrieval.pictures.samples.easel import HEIGHT, WIDTH, Colour, Easel, colours, mix, shade


class Light(NamedTuple):
    zenith: Colour
    horizon: Colour
    land: Colour
    water: Colour


_LIGHTS = [
    Light(*colours("1d2456 c9718a 1c2745 141c45")),
    Light(*colours("4a7fb5 ffd9a8 27504f 12506b")),
    Light(*colours("3f9bd8 e3f4f4 2d6a4f 0f7391")),
    Light(*colours("6b4a8f ffb077 3b3152 3a3268")),
]


def paint(scene: str, number: int) -> np.ndarray:
    """One of `SCENES` as a uint8 RGB array of 800 rows and 1,200 columns."""
    easel, light = Easel(f"{scene} {number}"), _LIGHTS[number % len(_LIGHTS)]
    SCENES[scene](easel, light)
    return easel.finish()


def _harbour(easel: Easel, light: Light) -> None:
    shore = 590
    _distance(easel, light, horizon=230)
    for street in range(350, shore + 1, 48):
        x = easel.between(-60, 0)
        while x < WIDTH:
            size = easel.between(30, 42) + (street - 350) / 16
            if easel.between(0, 1) < 0.25 + (street - 350) / 350:
                things.house(easel, x, street + easel.between(-14, 0), size)
            else:
                things.tree(easel, x + size / 2, street, size * 0.85)
            x += size * easel.between(1.2, 1.9)
    easel.box(0, shore - 14, WIDTH, 14, shade(light.horizon, -0.45))
    easel.reflect(shore)
    easel.box(0, shore, WIDTH, HEIGHT, (*light.water, 165))
    for x, y in easel.places(120, shore + 5, HEIGHT):
        easel.oval(x, y, easel.between(5, 28), 0.8, (*light.horizon, 80))
    for x, y in easel.places(9, shore + 25, HEIGHT - 25):
        things.boat(easel, x, y, 16 + (y - shore) / 6)


def _balloons(easel: Easel, light: Light) -> None:
    _distance(easel, light, horizon=500)
    for x, y in easel.places(230, 660, HEIGHT + 40):
        colour = mix(light.land, easel.chance.choice(things.GREENS), easel.between(0.3, 1))
        things.pine(easel, x, y, easel.between(0.4, 0.7) * (y - 600), colour)
        if easel.between(0, 1) < 0.07:
            things.house(easel, x, y, (y - 560) / 7)
    for size in np.geomspace(11, 105, 20):
        x, y = easel.between(40, WIDTH - 40), easel.between(size + 15, 520 - size)
        things.balloon(easel, x, y, size, light.horizon)


def _meadow(easel: Easel, light: Light) -> None:
    _distance(easel, light, horizon=190)
    easel.gradient(350, HEIGHT, light.land, shade(light.land, -0.5))
    for x, y in easel.places(22, 345, 365):
        things.tree(easel, x, y, easel.between(22, 55))
    for x, y in easel.places(1100, 365, HEIGHT + 40):
        size = 4 + (y - 350) / 11
        if easel.between(0, 1) < 0.2:
            things.flower(easel, x, y, size * easel.between(0.6, 1.2))
        else:
            blade = size * complex(easel.between(-0.8, 0.8), -easel.between(1.5, 3))
            green = easel.chance.choice(things.GREENS)
            things.petal(easel, complex(x, y + 2 * size), blade, 0.05, green)


def _distance(easel: Easel, light: Light, horizon: int) -> None:
    """Sky, sun, clouds, and mountains that fade with distance."""
    easel.gradient(0, horizon + 80, light.zenith, light.horizon)
    sun = easel.between(100, WIDTH - 100), horizon * easel.between(0.35, 0.6)
    radius, glow = easel.between(26, 48), shade(light.horizon, 0.7)
    for halo in np.linspace(4, 1, 30):
        easel.disc(*sun, radius * halo, (*glow, 5))
    easel.disc(*sun, radius, glow)
    for x, y in easel.places(6, 30, horizon * 0.8):
        things.cloud(easel, x, y, glow)
    haze = mix(light.horizon, light.zenith, 0.45)
    for step, nearness in enumerate((0.2, 0.45, 0.72, 1)):
        things.ridge(easel, horizon + 36 * step, 62 - 14 * step, mix(haze, light.land, nearness))


SCENES = {"harbour": _harbour, "balloons": _balloons, "meadow": _meadow}
