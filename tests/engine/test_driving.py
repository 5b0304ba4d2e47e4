from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from tiltyard.engine import step_clock
from tiltyard.engine.driven_seat import shortened


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4000))))
def test_a_step_clock_counts_only_the_steps_and_a_second_of_any_pause(spans):
    with patch.object(step_clock, "time") as time:
        time.monotonic.return_value = 50
        clock = step_clock.StepClock()
        for running, quarters in spans:
            clock.switch(running)
            time.monotonic.return_value += quarters / 4
        assert clock.now() == sum(min(quarters / 4, 1) for running, quarters in spans if running)


@given(st.text("ab中\n", min_size=40, max_size=300), st.integers(60, 200))
def test_shortened_text_fits_and_keeps_both_ends(text, most):
    short = shortened(text, most)
    assert len(short) <= most
    assert (short[:5], short[-5:]) == (text[:5], text[-5:])
    assert short == text or len(text) > most
