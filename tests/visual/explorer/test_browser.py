"""The page in real Chromium. What it shows is compared with runs that it had no part in."""

from pathlib import Path

import numpy as np
import pytest

import scratchrnn
from scratchrnn import GRU, LSTM, RNN, Linear, Recurrent, Sequential
from scratchrnn.cells import LSTMCell, RNNCell
from scratchrnn.instruments import gradient_flow, hold
from scratchrnn.visual.explorer import explore, remember

WALK = (Path(__file__).parent / "walk.js").read_text(encoding="utf-8")
X = np.random.default_rng(0).standard_normal((3, 2))


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-"))


def shown(value):
    """To the three digits that the page gives."""
    return pytest.approx(float(value), rel=5.1e-3, abs=1e-12)


def tag(tab, name):
    return number(tab.locator(f'.tag[data-name="{name}"] .number').first.text_content())


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def check_walk(tab, run, grads, unit, layer=0, reverse=False):
    """Go through every equation: right numbers, the real line lit, and nothing out of place."""
    values = run.states(layer, reverse)
    for gate, array in run.gates(layer, reverse).items():
        values[gate if gate == "candidate" else f"{gate}_gate"] = array
    gradients = grads.states(layer, reverse)
    values |= {"join": gradients["h"], "d_next.c": gradients.get("c")}

    frames, compared = tab.evaluate(WALK, 1000), set()
    for frame in frames:
        assert frame["faults"] == []
        source = Path(scratchrnn.__file__).parents[1] / frame["file"]
        line = source.read_text(encoding="utf-8").splitlines()[frame["line"] - 1]
        assert frame["code"] == line.lstrip()
        assert not any(word in frame["sentence"] for word in ("undefined", "NaN", "has computed"))
        for name, text in frame["tags"]:
            if text and name in values:
                assert number(text) == shown(values[name][frame["t"], unit]), (name, frame)
                compared.add(name)
        if len(frame["terms"]) == 2:
            terms = [number(term) for term in frame["terms"]]
            assert abs(sum(terms) - number(frame["result"][0])) <= 0.011 * np.abs(terms).sum()
    assert compared == {name for name, array in values.items() if array is not None}

    order = list(range(len(X)))[:: -1 if reverse else 1]
    visited = list(dict.fromkeys((frame["backward"], frame["t"]) for frame in frames))
    assert visited == [(False, t) for t in order] + [(True, t) for t in order[::-1]]
    # In the end every wire has a number, but for an output that was never used.
    assert all(text for name, text in frames[-1]["tags"] if name != "join#1")
    return frames


def last_step_ones(run):
    d_output = np.zeros_like(run.output)
    d_output[-1] = 1
    return d_output


@pytest.mark.parametrize(
    ("layer", "width", "scheme"),
    [
        (RNN(2, 3, seed=0), 1280, "light"),
        (LSTM(2, 3, seed=0), 1280, "dark"),
        (GRU(2, 3, seed=0), 1280, "light"),
        (GRU(2, 3, reset_after=False, activation="relu", seed=0), 1280, "dark"),
        (LSTM(2, 3, activation="relu", seed=0), 375, "light"),
    ],
    ids=repr,
)
def test_every_equation_forward_and_backward(show, layer, width, scheme):
    tab = show(explore(layer, X).html, width, scheme=scheme)
    tab.select_option("#unit", "1")
    run = layer.forward(X)
    frames = check_walk(tab, run, layer.backward(run, last_step_ones(run)), unit=1)
    assert sum("d_state.h + d_outputs[t]" in frame["code"] for frame in frames) == len(X)
    other = "tanh" if "relu" in repr(layer) else "relu"
    assert other not in tab.text_content("#diagram") + "".join(f["sentence"] for f in frames)


@pytest.mark.parametrize("depth", [0, 1])
def test_layer_and_direction_can_be_chosen(show, depth):
    layer = GRU(2, 3, num_layers=2, bidirectional=True, return_sequences=False, seed=0)
    tab = show(explore(layer, X).html)
    tab.select_option("#layer", str(depth))
    tab.select_option("#direction", "1")
    run = layer.forward(X)
    check_walk(tab, run, layer.backward(run, np.ones(6)), 0, depth, reverse=True)


def test_both_terms_are_shown_where_the_outputs_gradient_joins(show):
    layer, target = RNN(2, 3, seed=0), np.ones((3, 3))
    tab = show(explore(layer, X, target=target).html)
    press(tab, "Backward")
    tab.keyboard.press("Shift+ArrowRight")
    run = layer.forward(X)
    d_output = scratchrnn.mse(run.output, target)[1]
    total = layer.backward(run, d_output).states()["h"][1, 0]
    values = [number(text) for text in tab.locator("#equation .value").all_text_contents()]
    assert values == [shown(total - d_output[1, 0]), shown(d_output[1, 0]), shown(total)]


def test_the_default_page(show, default_page):
    tab = show(default_page.html)
    assert (tab.inner_text("#position"), tab.inner_text("#play")) == ("Step 1 of 16", "Play")
    assert "Press" in tab.inner_text("#sentence")
    tab.keyboard.press("ArrowRight")
    assert tab.inner_text(".line.lit").startswith("a = from_input")
    tab.keyboard.press("ArrowLeft")
    assert tab.inner_text(".line.lit").startswith("def forward")

    # Switch cell, then click unit 1 at step 6 of a heat map.
    press(tab, "GRU")
    model, x = remember.trained("gru"), remember.example()[None]
    tab.click("#jump")
    assert tab.locator("#more").bounding_box()["y"] < 100
    heat = tab.locator('.map[data-name="update"]')
    size = heat.bounding_box()
    heat.click(position={"x": size["width"] * 5.5 / 16, "y": size["height"] * 1.5 / 4})
    assert (tab.inner_text("#position"), tab.input_value("#unit")) == ("Step 6 of 16", "1")
    assert tab.inner_text(".line.lit").startswith("update_gate =")
    assert tag(tab, "update_gate") == shown(model[0].forward(x).gates()["update"][0, 5, 1])

    # Hold a gate: the output and the gradient stand beside the original's.
    tab.get_by_role("group", name="update gate").get_by_role("button", name="Shut").click()
    assert tag(tab, "update_gate") == 0
    assert "held at 0" in tab.inner_text("#sentence")
    table = np.reshape([number(n) for n in tab.locator("#outcome td").all_inner_texts()], (4, 2))
    d_output = np.zeros((1, 16, 4))
    d_output[0, -1] = model[1].params["weight"][0]
    for column, layer in enumerate([model[0], hold(model[0], "update", 0)]):
        assert table[0, column] == shown(Sequential(layer, model[1])(x)[0, -1, 0])
        flow = gradient_flow(layer, x, d_output=d_output).table()["total"]
        assert table[3, column] == shown(flow[0])

    press(tab, "Backward")
    legend = tab.inner_text("#strip .legend").split()
    assert [word for word in legend if word.isalpha()] == ["RNN", "LSTM", "GRU"]
    assert number(legend[-1]) == shown(flow[15])

    tab.select_option("#stage", label="untrained")
    assert "GRU has not learned" in tab.inner_text("#about")


def test_the_keyboard_alone_is_enough(show):
    tab = show(explore(LSTM(2, 3, seed=0), X).html)
    tab.keyboard.press("Space")
    tab.locator(".line.lit", has_text="a = from_input").wait_for()  # it plays
    tab.keyboard.press("Space")
    assert tab.inner_text("#play") == "Play"

    def tab_to(selector):
        for _ in range(30):
            tab.keyboard.press("Tab")
            if tab.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#unit")
    tab.keyboard.press("ArrowDown")
    tab_to('[name="forget"]:last-child')
    tab.keyboard.press("Enter")
    tab_to("#time")
    tab.keyboard.press("End")
    assert (tab.inner_text("#position"), tab.input_value("#unit")) == ("Step 3 of 3", "1")
    assert "forget gate shut" in tab.inner_text("#release")


class LeakyCell(RNNCell):
    def forward(self, from_input, previous, weights):
        state, step = super().forward(from_input, previous, weights)
        h = 0.5 * previous.h + 0.5 * state.h
        return state._replace(h=h), step


def test_a_cell_of_your_own_has_source_and_heat_maps_but_no_diagram(show):
    layer = Recurrent(LeakyCell, 2, 3, seed=0)
    tab = show(explore(layer, X).html)
    assert not tab.is_visible("#diagram")
    assert tab.is_visible('.map[data-name="h"]')
    frames = tab.evaluate(WALK, 1000)
    assert not any(frame["faults"] for frame in frames)
    results = [number(frame["result"][0]) for frame in frames if frame["code"].startswith("h = ")]
    assert results == [shown(h) for h in layer(X)[0][:, 0]]


def test_a_cell_with_no_source_still_has_heat_maps(show):
    scope = {"LSTMCell": LSTMCell}
    exec("class Typed(LSTMCell):\n def forward(s, *a): return LSTMCell.forward(s, *a)", scope)
    tab = show(explore(Recurrent(scope["Typed"], 2, 3, seed=0), X).html)
    assert "could not find this cell's source" in tab.inner_text("#sentence")
    assert tab.locator(".map[data-name]").count() == 6
    assert tab.evaluate(WALK, 1000)[-1]["backward"]


def test_a_gradient_that_vanished_says_so(show):
    layer = RNN(2, 3, return_sequences=False, seed=0)
    layer.params["weight_hh_l0"] = np.zeros((3, 3))
    tab = show(explore(layer, np.ones((70, 2))).html)
    press(tab, "Backward")
    tab.locator("#time").fill("2")
    assert "skipped this step" in tab.inner_text("#sentence")


def test_names_stay_text_and_pages_in_one_notebook_keep_apart(show):
    name = "</script><b>x"
    model = Sequential(LSTM(2, 3, batch_first=True, seed=0), Linear(3, 1, seed=0))
    page = explore(model, X, input_names=[name, "<!--"], step_names=[name] * 3, title=name)
    first, second = show(page._repr_html_() * 2).main_frame.child_frames
    assert first.locator(".map-name b").all_inner_texts()[:2] == [name, "<!--"]
    assert first.inner_text("h1") == name
    first.click("#next")
    assert first.inner_text(".line.lit").startswith("a = from_input")
    assert second.inner_text(".line.lit").startswith("def forward")
