import cv2
import numpy as np

from retrieval import compare
from retrieval.features.page_layout import find_panels
from tests.pages import CORNERS, bounds, panel_box, plots, prose
from tests.reuse import resized


def test_each_plot_is_a_panel_between_its_axes():
    expected = sorted((x + 25, y + 20, x + 235, y + 155) for x, y in CORNERS)
    for page in plots(1, 2, 3, 4), 255 - plots(1, 2, 3, 4):
        assert np.allclose(sorted(find_panels(page).tolist()), expected, atol=8)


def test_a_ruled_table_is_no_plot():
    page = prose(1)
    page[100:400, 100:700] = 255
    for y in range(110, 390, 40):
        for x in range(110, 690, 145):
            cv2.rectangle(page, (x, y), (x + 145, y + 40), (0, 0, 0))
    assert not len(find_panels(page))


def test_figures_of_charts_are_paired_by_their_data_and_not_by_their_axes():
    figure = plots(1, 2, 3, 4)
    assert not compare(figure, plots(5, 6, 7, 8)).match
    assert compare(resized(figure, 0.8), figure).evidence.relation in ("same", "variant")
    assert compare(figure[:240, :300], figure).evidence.relation == "inside"
    [area] = compare(figure, plots(5, 6, 7, 1)).evidence.areas
    assert np.allclose(bounds(area.query_outline), panel_box(0), atol=40)
    assert np.allclose(bounds(area.outline), panel_box(3), atol=40)
