import io

import numpy as np
import pytest
from matplotlib.image import imread

from rumorray.report import charts
from rumorray.report.content import Chart


@pytest.mark.parametrize("names", [["m@m=15", "m@m=2", "mw@m=5", "mmm", "wm@w=1"], ["M" * 17, "W" * 17, "chance"]])
def test_a_legend_stays_inside_its_figure(names):
    series = dict.fromkeys(names, ([0, 1], [0, 1]))
    chart = Chart("", "", lambda axes: charts.curves(axes, series, charts.Styles(), "", ""))
    pixels = imread(io.BytesIO(charts.images(chart)["png"]))
    assert np.all(pixels[:, [0, -1]] == 1)


def test_many_models_all_look_different():
    styles = charts.Styles(names := [str(number) for number in range(84)])
    assert len({(styles[name]["color"], styles[name]["marker"]) for name in names}) == len(names)
