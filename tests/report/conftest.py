import pytest
from matplotlib.figure import Figure


@pytest.fixture
def out(tmp_path):
    return tmp_path / "report"


@pytest.fixture
def drawn(monkeypatch):
    """The report's figures by name, each as a list of its axes. Saving them, which is slow, is left out."""
    figures = {}

    def draw(chart):
        figures[chart.name] = list(Figure(layout="constrained").subplots(chart.panels, squeeze=False).flat)
        chart.draw(*figures[chart.name])
        return {"png": b""}

    monkeypatch.setattr("rumorray.report.charts.images", draw)
    return figures
