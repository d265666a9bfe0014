import csv

import pytest

from opposable.core.geometry import Point, Rect
from tests.needs import corpus

pytest.importorskip("bpe_openai", reason="needs bpe-openai: pip install bpe-openai")

from bench import corpus as bench


def test_listings_are_complete_and_short(capsys):
    corpus()
    assert bench.main() == 0, capsys.readouterr().out


def test_what_people_tapped_has_a_number_and_a_point():
    with corpus("targets.tsv").open(encoding="utf-8") as table:
        targets = list(csv.DictReader(table, delimiter="\t"))
    assert targets
    for target in targets:
        seen = bench.look(corpus(target["file"]).read_bytes())
        tapped = Point(int(target["x"]), int(target["y"]))
        under = [one for one in seen.elements if one.number and one.bounds.holds(tapped)]
        smallest = min(under, key=lambda one: one.bounds.area)
        assert smallest.point and "scrollable" not in smallest.states, target


def test_no_point_is_on_a_clickable_inside_its_element():
    for file in corpus("android").glob("*.xml"):
        for one in bench.look(file.read_bytes()).elements:
            if one.point and one.node.clickable and not one.node.scrollable:
                inner = [n.bounds for n in one.node.walk() if n.clickable and n is not one.node]
                assert not any(Rect.holds(box, one.point) for box in inner), (file.name, one.label)
