import pytest
import ujson


def test_an_object_that_holds_itself_is_refused():
    looped = {}
    looped["self"] = looped
    with pytest.raises(OverflowError):
        ujson.dumps(looped)


def test_a_list_that_holds_itself_is_refused():
    looped = []
    looped.append(looped)
    with pytest.raises(OverflowError):
        ujson.dumps(looped)
