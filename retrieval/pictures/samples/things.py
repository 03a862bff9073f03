"""What the scenes are made of. No two are alike, or different scenes would match each other."""

import numpy as np

from retrieval.pictures.samples.easel import HEIGHT, WIDTH, Colour, Easel, colours, mix, shade

PAINTS = colours("e4572e f3a712 f7e1ae 29a19c 2e6fa7 d1495b f6f1e7 ee8959 8e5ea2 f2c6c2 9bc4cb")
GREENS = colours("1f5c45 2f7a4d 4f9153 17463f 7aa84f")
_ROOFS = colours("9c3d2b b5533c 5b3a3a 39425c c8693f")
_INK, _LAMP, _WHITE = colours("272640 ffd98a fffaf0")


def cloud(easel: Easel, x: float, y: float, colour: Colour) -> None:
    for _ in range(7):
        across = easel.between(30, 95)
        where = x + easel.between(-80, 80), y + easel.between(-14, 14)
        easel.oval(*where, across, across * easel.between(0.1, 0.22), (*colour, 90))


def ridge(easel: Easel, level: float, relief: float, colour: Colour) -> None:
    xs = np.linspace(0, WIDTH, 400)
    skyline = np.column_stack([xs, level + relief * easel.wander(len(xs), 6, 6)])
    easel.polygon([*skyline, (WIDTH, HEIGHT), (0, HEIGHT)], colour)


def tree(easel: Easel, x: float, y: float, size: float) -> None:
    green = easel.chance.choice(GREENS)
    easel.line([(x, y), (x, y - size)], _ROOFS[2], size / 9)
    for light in np.linspace(-0.35, 0.25, 14):
        where = x + size * easel.between(-0.4, 0.4), y - size * (easel.between(0.7, 1.3) + light)
        easel.disc(*where, size * easel.between(0.13, 0.3), shade(green, light))


def pine(easel: Easel, x: float, y: float, size: float, colour: Colour) -> None:
    for tier in np.linspace(0, 0.75, easel.chance.randint(4, 6)):
        base, reach = y - size * tier, size * (1 - tier) * easel.between(0.2, 0.3)
        tip = (x, base - size * 0.35)
        easel.polygon([(x - reach, base), tip, (x + reach, base)], colour)
        easel.polygon([(x, base), tip, (x + reach, base)], shade(colour, -0.25))


def house(easel: Easel, x: float, y: float, size: float) -> None:
    between, choice = easel.between, easel.chance.choice
    width, height = size * between(0.8, 1.5), size * between(0.8, 1.7)
    wall, roof, top, right = choice(PAINTS), choice(_ROOFS), y - height, x + width
    side, rise, hip = size * between(0.15, 0.4), size * between(0.2, 0.5), between(0.1, 0.5) * width
    easel.box(x, top, width, height, wall)
    easel.box(right, top, side, height, shade(wall, -0.35))
    easel.box(x + width * between(0.1, 0.8), top - rise - 5, size / 9, rise, shade(wall, -0.2))
    eaves = [(x - 3, top), (x + hip, top - rise), (right + side - hip, top - rise)]
    easel.polygon([*eaves, (right + side + 3, top)], roof)
    easel.box(x, top, width + side, 3, (*_INK, 70))
    columns, floors = choice([2, 2, 3]), max(2, round(height / between(17, 26)))
    for floor in range(floors):
        for column in range(columns):
            if between(0, 1) < 0.8:
                pane = width / columns * between(0.28, 0.5), height / floors * between(0.35, 0.6)
                left = x + width * (column + 0.5) / columns - pane[0] / 2
                corner = left, top + height * (floor + 0.3) / floors
                easel.box(*corner, *pane, choice([_INK, _INK, _LAMP, shade(wall, -0.55)]))


def boat(easel: Easel, x: float, y: float, size: float) -> None:
    between, choice = easel.between, easel.chance.choice
    bow, mast = size * choice([-1, 1]), (x, y - size * between(1.5, 2.2))
    easel.oval(x, y + size * 0.3, size * 1.1, size * 0.1, (*_INK, 90))
    easel.polygon([mast, (x, y - 6), (x - bow * between(0.6, 0.95), y - 7)], _WHITE)
    easel.polygon(
        [mast, (x + bow * 0.1, y - 5), (x + bow * between(0.6, 1), y - 5)], choice(PAINTS)
    )
    easel.line([mast, (x, y)], _INK, 1.5)
    keel = [(x + bow * 0.65, y + size * 0.3), (x - bow * 0.75, y + size * 0.3)]
    easel.polygon([(x - bow * 0.9, y), (x + bow * 1.1, y - 2), *keel], choice(PAINTS))


def balloon(easel: Easel, x: float, y: float, size: float, haze: Colour) -> None:
    turn = np.linspace(0, 2.3, 28)
    radii = size * np.append(np.sin(turn), np.linspace(0.66, 0.18, 8))
    levels = y + size * np.append(-np.cos(turn), np.linspace(0.76, 1.25, 8))
    paints = easel.chance.sample(PAINTS, easel.chance.randint(2, 4))
    seams = np.sin(np.linspace(-np.pi / 2, np.pi / 2, easel.chance.randint(7, 12)))
    bands = [0, *sorted(easel.chance.sample(range(9, 32, 3), easel.chance.randint(1, 4))), 35]
    for gore in range(len(seams) - 1):
        for band in range(len(bands) - 1):
            rows = slice(bands[band], bands[band + 1] + 1)
            left, right = (np.c_[x + radii * seam, levels][rows] for seam in seams[gore : gore + 2])
            paint = shade(paints[(gore + band) % len(paints)], -0.1 - 0.25 * seams[gore])
            easel.polygon([*left, *right[::-1]], mix(paint, haze, min(9 / size, 0.6)))
    for side in -1, 1:
        easel.line(
            [(x + side * radii[-1], levels[-1]), (x + side * size / 10, y + size * 1.45)], _INK
        )
    easel.box(x - size / 9, y + size * 1.42, size / 4.5, size / 6, _ROOFS[2])


def petal(easel: Easel, foot: complex, reach: complex, girth: float, colour: Colour) -> None:
    """A pointed oval from `foot`, along `reach`; both are x + yj."""
    along = np.linspace(0, 1, 14)
    edge = along + 1j * girth * np.sin(np.pi * along**1.3) ** 0.7
    outline = foot + reach * np.append(edge, edge[::-1].conj())
    easel.polygon(np.column_stack([outline.real, outline.imag]), colour)


def flower(easel: Easel, x: float, y: float, size: float) -> None:
    between, choice = easel.between, easel.chance.choice
    green, paint, count = choice(GREENS), choice(PAINTS), easel.chance.randint(5, 13)
    root = x + between(-40, 40)
    easel.line([(x, y), (root, y + size * 7)], green, size / 10)
    for down in between(0.2, 0.5), between(0.4, 0.8):
        foot = complex(x + (root - x) * down, y + size * 7 * down)
        petal(easel, foot, size * complex(between(-1.5, 1.5), -0.9), 0.17, shade(green, 0.12))
    for ring, light in (1, -0.2), (between(0.55, 0.8), 0.2):
        for turn in np.arange(count) / count + between(0, 1):
            reach = size * ring * between(0.8, 1.15) * np.exp(2j * np.pi * turn)
            petal(
                easel, complex(x, y), reach, 1.9 / count, shade(paint, light + between(-0.1, 0.1))
            )
    easel.disc(x, y, size * between(0.15, 0.3), choice([_INK, _LAMP, _ROOFS[2]]))
