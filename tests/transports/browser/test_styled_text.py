"""Text that styles raise, lower or add."""

import pytest


def test_raised_and_lowered_figures_do_not_run_together(browser, show):
    lines = show(
        """<p>Now $19<sup>99</sup><p>10<sup>-2</sup><p>101<sub>2</sub><p>2<sup>n</sup>
        <p><sup>3</sup>12 men<p>$5<span style='vertical-align:top;font-size:60%'>49</span>
        <p>The 1<sup>st</sup> H<sub>2</sub>O, 4<b>2</b>, $7<sup>.50</sup></p>
        <label><input type=radio>Pro $29<sup>95</sup></label>"""
    )
    for text in ("$19^99", "10^-2", "101_2", "2^n", "3 12 men", "$5^49", "Pro $29^95"):
        assert text in lines
    browser.do("wait", expect="The 1st H2O, 42, $7.50")


@pytest.mark.parametrize(
    "rule",
    [
        ".bad::after { content: 'Required field' }",
        "@media screen { .bad + p:before { content: attr(data-why) } }",
        "div { &.bad { &::after { content: 'Required ' 'field' / 'Spoken'; position: fixed } } }",
    ],
)
def test_a_message_in_css_content_is_told(browser, show, rule):
    text = show(
        f"<style>{rule}</style><div id=x>Name</div><p data-why='Required field'></p>"
        "<button onclick='x.className=`bad`'>Check</button>"
    )
    assert "Required" not in text
    answer = browser.do("tap", label="Check").text
    assert "Required field" in answer and "Spoken" not in answer


def test_css_words_from_scripts_shadow_roots_and_other_origins(browser, show, site):
    site.route("/far.css", ".far::after { content: 'From afar' }", kind="text/css")
    text = show(
        f"""<link rel=stylesheet href='{site.url.replace("127.0.0.1", "localhost")}/far.css'>
        <style id=s>label::after {{ content: '(optional)' }}</style>
        <p id=a class=near>A<p id=b>B</p><label>Phone <input></label>
        <div><template shadowrootmode=open><style>:host::before {{ content: 'On the host' }}
        i::after {{ content: 'In the root' }}</style><i></i></template></div>
        <button onclick="a.className='far'; s.sheet.insertRule('#b::after {{content: \\'Late\\'}}')"
        >Go</button>"""
    )
    assert "On the host" in text and "In the root" in text and "Phone (optional)" in text
    answer = browser.do("tap", label="Go").text
    assert "From afar" in answer and "Late" in answer


def test_glyphs_punctuation_and_hidden_css_words_are_left_out(browser, show):
    text = show(
        """<style>#a::before { content: '\\f101' } #a::after { content: ' * ' }
        #b::before { content: 'home'; font-family: 'Material Icons' }
        #b::after { content: 'Faded'; opacity: 0 } #c::before { content: 'Off'; display: none }
        #c::after { content: url('data:image/png,picture') }
        button:hover::after { content: 'Tooltip'; position: absolute }</style>
        <p id=a>One<p id=b>Two<p id=c>Three</p><button>Save</button>"""
    )
    assert not any(word in text for word in ("*", "home", "Faded", "Off", "picture"))
    assert "Tooltip" not in browser.do("tap", label="Save").text
