"""Screenshots, figures and forgeries, made from photographs, for `pages.py`."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

SCREENS = [(1920, 1080), (1366, 768), (2560, 1440), (1080, 2200)]
THEMES = [  # paper, bars and ink
    ("white", "#e8eaed", "black"),
    ("#f6f1e7", "#27406b", "#333333"),
    ("#18191c", "#2f3136", "#dcddde"),
]
CHARTS = ["bars", "lines", "dots"]
REUSES = ["copied", "mirrored", "inverted", "faint", "overlapping", "turned"]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def font(size):
    return ImageFont.load_default(int(size))


def prose(random, letters):
    text = np.array(list("etaoinshrdlcumwfgypb     "))[random.integers(25, size=letters)]
    return " ".join("".join(text).split())


def screenshot(photo, other, random):
    """A window full of text, with two photographs in it. Returns it and the first one's box."""
    (width, height), (paper, bars, ink) = pick(random, SCREENS), pick(random, THEMES)
    unit = (width * height) ** 0.5 / 1440
    screen = Image.new("RGB", (width, height), paper)
    draw, size = ImageDraw.Draw(screen), random.uniform(14, 22) * unit
    draw.rectangle((0, 0, width, 70 * unit), bars)
    draw.rectangle((0, 0, width * pick(random, [0, 0.14]), height), bars)
    for y in np.arange(10, height, 1.4 * size):
        draw.text((12, y), prose(random, int(2.3 * width / size)), ink, font(size))
    boxes = []
    for half, picture in zip(random.permutation(2), (photo, other), strict=True):
        side = int(random.uniform(260, 480) * unit)
        picture = ImageOps.contain(picture, (side, side))
        x = int(random.uniform(0.16 * width, width - picture.width - 20))
        y = int(half * height / 2 + random.uniform(0, 1) * max(height / 2 - picture.height, 0))
        y = min(y, height - picture.height)
        boxes.append((x, y, x + picture.width, y + picture.height))
        margin = pick(random, [0, 8, 24]) * unit
        draw.rectangle(np.add(boxes[-1], [-margin, -margin, margin, margin]).tolist(), paper)
        mask = Image.new("L", picture.size)
        ImageDraw.Draw(mask).rounded_rectangle((0, 0, *picture.size), pick(random, [0, 12]), 255)
        screen.paste(picture, (x, y), mask)
    return screen, boxes[0]


def chart(size, random, kind=None):
    """Bars, lines or dots, on axes whose words are the same in every figure."""
    width, height = size
    image = Image.new("RGB", size, "white")
    draw, small = ImageDraw.Draw(image), font(height / 22)
    left, bottom, kind = 0.13 * width, 0.85 * height, kind or pick(random, CHARTS)
    draw.rectangle((left, 0.08 * height, width - 4, bottom), pick(random, ["white", "#ebebeb"]))
    draw.line([(left, 0.08 * height), (left, bottom), (width - 4, bottom)], "black", 2)
    draw.text((0.3 * width, 0), "Signal per cell (arbitrary units)", "black", small)
    for n, name in enumerate(["Vehicle", "10 nM", "100 nM", "Washout"]):
        x, y = left + (0.05 + 0.21 * n) * width, bottom - 0.22 * n * height
        draw.text((x, bottom + 6), name, "black", small)
        draw.text((left - 8, y), f"{50 * n}", "black", small, anchor="rm")
        draw.line([(left - 5, y), (left, y)], "black", 2)
        top, middle = random.uniform(0.2, 0.7) * height, x + 0.06 * width
        colour = pick(random, ["gray", "#4477aa", "#cc6677"])
        if kind == "bars":
            draw.rectangle((x, top, x + 0.12 * width, bottom), colour, "black")
            draw.line([(middle, top), (middle, top - 15)], "black", 2)
            draw.line([(middle - 8, top - 15), (middle + 8, top - 15)], "black", 2)
        elif kind == "lines":
            ys = (top + random.normal(0, 0.03 * height, 12).cumsum()).clip(0.1 * height, bottom)
            draw.line([*zip(np.linspace(left, width - 6, 12), ys, strict=True)], colour, 3)
        else:
            for dot in random.normal((middle, top), (0.02 * width, 0.05 * height), (14, 2)):
                draw.circle(dot.tolist(), 4, colour)
    return image


def micrograph(photo, size, random):
    """A photograph as a panel: in colour, grey and faint, or bright on black."""
    picture, look = ImageOps.fit(photo, size), random.integers(3)
    if look == 1:
        picture = picture.convert("L").point(lambda level: 100 + 0.45 * level)
    if look == 2:
        picture = ImageOps.colorize(
            ImageOps.equalize(picture.convert("L")), "black", "lime", None, 110
        )
    return picture.convert("RGB")


def reused(panel, how):
    """A panel as the first figure shows it, and as the second does."""
    width, height = panel.size
    if how == "overlapping":
        across, down = int(0.72 * width), int(0.72 * height)
        fields = (0, 0, across, down), (width - across, height - down, width, height)
        return [panel.crop(field) for field in fields]
    return panel, {
        "copied": panel,
        "mirrored": ImageOps.mirror(panel),
        "inverted": ImageOps.invert(panel),
        "faint": panel.point(lambda level: 150 + 0.3 * level),
        "turned": panel.rotate(180),
    }[how]


def figure(photos, random, first=None):
    """Lettered panels and charts in a grid. Returns it, and the box that `first` was put in.

    Without `photos`, it has only charts.
    """
    columns, rows = pick(random, [(2, 2), (3, 2), (3, 3), (4, 3)])
    size = (width := int(random.uniform(1300, 2000) / columns), int(0.75 * width))
    gutter, charts = pick(random, [12, 30, 60]), random.integers(1, 3)
    panels = [first.resize(size)] if first else []
    charts = charts if photos else columns * rows - len(panels)
    panels += [chart(size, random) for _ in range(charts)]
    is_chart = [panel is not panels[0] or not first or not photos for panel in panels]
    while len(panels) < columns * rows:
        panels.append(micrograph(next(photos), size, random))
        is_chart.append(False)
    step = np.add(size, gutter)
    page = Image.new("RGB", (step * (columns, rows) + gutter).tolist(), "white")
    draw, boxes = ImageDraw.Draw(page), []
    for panel, plain, place in zip(panels, is_chart, random.permutation(len(panels)), strict=True):
        x, y = (gutter + step * (place % columns, place // columns)).tolist()
        page.paste(panel, (x, y))
        right, bottom = x + size[0], y + size[1]
        boxes.append((x, y, right, bottom))
        letter = "ABCDEFGHIJKL"[place]
        if gutter > 40:
            draw.text((x - 36, y - 44), letter, "black", font(38))
        else:
            draw.text((x + 8, y + 2), letter, "black" if plain else "white", font(38))
        if not plain:
            draw.rectangle((right - 90, bottom - 18, right - 14, bottom - 12), "white")
            draw.text((right - 84, bottom - 42), "50 um", "white", font(20))
    return page, boxes[0]


def cloned(photo, random):
    """A photograph with an area copied elsewhere. Returns it and the two areas' centres.

    The area is a square or a disc of 12 to 30% of the shorter side, placed at random, and so often
    smooth, though never blank. A third are mirrored, a third turned by any angle, and a third
    resized by up to 20%.
    """
    pixels = np.array(photo)
    size = np.array(photo.size)
    radius = random.uniform(0.06, 0.15) * size.min()
    while True:
        source, target = random.uniform(1.25 * radius, size - 1.25 * radius, (2, 2)).round()
        (left, top), (right, bottom) = (np.int32(source + way * radius) for way in (-0.7, 0.7))
        is_blank = np.ptp(pixels[top:bottom, left:right], axis=(0, 1)).max() < 4
        if np.linalg.norm(source - target) > 3.2 * radius and not is_blank:
            break
    mirror, turn, resize = random.random(3) < 1 / 3
    scale = 1.2 ** random.uniform(-1, 1) if resize else 1
    warp = cv2.getRotationMatrix2D((0, 0), turn * random.uniform(0, 360), scale)
    warp[:, 0] *= -1 if mirror else 1
    warp[:, 2] = target - warp[:, :2] @ source
    offsets = np.mgrid[: size[1], : size[0]][::-1] - source[:, None, None]
    mask = np.float32(np.linalg.norm(offsets, pick(random, [2, np.inf]), axis=0) <= radius)
    mask = cv2.warpAffine(cv2.GaussianBlur(mask, (0, 0), 1), warp, photo.size)[..., None]
    copy = cv2.warpAffine(pixels, warp, photo.size, flags=cv2.INTER_CUBIC)
    return Image.fromarray(np.uint8(np.rint(mask * copy + (1 - mask) * pixels))), source, target
