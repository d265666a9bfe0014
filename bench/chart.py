"""Draws each ratio to a peer as a bar, with a mark at its goal."""

import math
from html import escape

LABELS, BARS, MARGIN, ROW, TOP = 490, 400, 50, 22, 58
LEAST, MOST = 1 / 32, 12  # the ends of the axis, which is logarithmic
COLOURS = {"met": "#1a7f64", "missed": "#b3261e", "out of reach": "#c9701a"}


def chart(figures):
    width, height = LABELS + BARS + MARGIN, TOP + ROW * len(figures) + 16
    shapes = [
        f'<rect width="{width}" height="{height}" fill="white"/>',
        _text(12, 22, "Opposable's time or tokens over the peer's", 'font-weight="bold"'),
        _text(LABELS, 14, "Left of 1x is better. A line marks the goal, and a ring the floor."),
        _text(LABELS, 29, "Green: met. Orange: the floor lies beyond the goal. Red: missed."),
    ]
    for ratio in (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8):
        x, colour = _x(ratio), "#333" if ratio == 1 else "#ddd"
        shapes.append(f'<path d="M{x} {TOP - 6}V{height - 12}" stroke="{colour}"/>')
        shapes.append(_text(x, TOP - 12, f"{ratio:.2g}x", 'text-anchor="middle"'))
    for row, figure in enumerate(figures):
        y, end, goal = TOP + row * ROW, _x(figure.ratio), _x(figure.goal)
        colour = COLOURS[figure.verdict]
        shapes += [
            _text(LABELS - 44, y + 13, f"{figure.work} · {figure.peer}", 'text-anchor="end"'),
            f'<path d="M{_x(1)} {y + 9}H{end}" stroke="{colour}" stroke-width="14"/>',
            f'<path d="M{goal} {y}v18" stroke="black" stroke-width="2"/>',
            _text(width - 6, y + 13, f"{figure.ratio:.2f}x", 'text-anchor="end"'),
        ]
        if figure.floor_ratio:
            ring = f'cx="{_x(figure.floor_ratio)}" cy="{y + 9}" r="4"'
            shapes.append(f'<circle {ring} fill="white" stroke="black"/>')
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, *shapes, "</svg>\n"])


def _x(ratio):
    share = math.log(min(MOST, max(LEAST, ratio)) / LEAST, MOST / LEAST)
    return round(LABELS + BARS * share)


def _text(x, y, words, attributes=""):
    return f'<text x="{x}" y="{y}" {attributes}>{escape(words)}</text>'
