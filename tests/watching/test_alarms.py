import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gunspot.media.boxes import Box
from gunspot.watching.alarms import Alarms, Hit, Look


def at(x, score=0.8):
    return Hit(Box(x, 0, x + 20, 20), score)


def play(script, step=0.2, alarms=None, start=0.0, dismissed=()):
    """`script` has the hits of each look."""
    alarms = alarms or Alarms(confirm=0.5, cooldown=3)
    looks = [Look(start + number * step, 0.1, hits) for number, hits in enumerate(script)]
    return [signal for look in looks for signal in alarms.see(look, dismissed)]


def kinds(signals):
    return [signal.type for signal in signals]


@pytest.mark.parametrize(
    "script",
    [[[at(0)]] + [[]] * 20, [[at(0)], [], []] * 10, [[at(1000 * n)] for n in range(20)]],
    ids=["a flash", "a flicker", "boxes all over the place"],
)
def test_what_does_not_last_raises_nothing(script):
    assert play(script) == []


def test_a_moving_gun_is_one_event_that_ends_at_its_last_sighting():
    new, end = play([[at(15 * n)] for n in range(10)] + [[]] * 20)
    assert (new.type, new.since, new.time) == ("new", 0, pytest.approx(0.4))
    assert (end.type, end.event, end.time) == ("end", new.event, pytest.approx(1.8))


@pytest.mark.parametrize(("gap", "events"), [(10, 1), (20, 2)])
def test_a_gun_that_returns_within_the_cooldown_is_the_same_event(gap, events):
    assert kinds(play([[at(0)]] * 5 + [[]] * gap + [[at(900)]] * 5)).count("new") == events


def test_a_poster_hides_no_gun_but_two_guns_at_once_are_one_alarm():
    assert kinds(play([[at(0)]] * 30 + [[at(0), at(900)]] * 5)).count("new") == 2
    assert kinds(play([[at(0), at(900)]] * 40)).count("new") == 1


def test_nothing_joins_an_event_that_was_reviewed_as_false():
    alarms = Alarms(0.5, 3)
    (first,) = play([[at(0)]] * 4, alarms=alarms)
    later = play([[at(0), at(900)]] * 4, alarms=alarms, start=0.8, dismissed=[first.event])
    assert [(signal.type, signal.hit) for signal in later] == [("new", at(900))]


def test_a_surer_sighting_replaces_the_snapshot():
    _, update = play([[at(0, 0.6)]] * 10 + [[at(0, 0.9)]] * 3 + [[at(0, 0.7)]] * 10)
    assert update.snapshot.hit.score == 0.9


def test_slow_looks_still_confirm():
    assert kinds(play([[at(0)]] * 2, step=2.5)) == ["new"]


hits = st.lists(st.builds(at, st.sampled_from([0, 10, 300, 900]), st.floats(0.5, 1)), max_size=3)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(hits, max_size=80), st.sampled_from([0.05, 0.4, 2]))
def test_every_event_is_one_new_then_updates_then_one_end(script, step):
    alarms = Alarms(0.5, 1)
    signals = play(script, step, alarms) + alarms.expire()
    for event in {signal.event for signal in signals}:
        own = [signal for signal in signals if signal.event == event]
        assert kinds(own) == ["new", *["update"] * (len(own) - 2), "end"]
        assert [signal.time for signal in own] == sorted(signal.time for signal in own)
    assert (alarms.open_events, alarms.windows()) == ([], [])
