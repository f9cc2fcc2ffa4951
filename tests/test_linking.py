import pickle

import numpy as np
import pytest

from marketsim.callback import Callback, ask_python
from marketsim.jit import compiled_in_place
from marketsim.linking import Link, call_linked, no_address


@compiled_in_place
def add_answer(parts):
    total, python = parts
    total[0] += ask_python(python, 2)


@compiled_in_place
def call_twice(address, parts):
    for _ in range(2):
        call_linked(address[0], parts)


def linked(function):
    callback, address = Callback(function), no_address()
    parts = np.zeros(1), callback.address
    return address, parts, callback, Link(add_answer, parts, address)


def test_a_pickled_link_renews_its_address():
    kept = linked(abs)
    kept[0][0] = 0  # as wrong as another program's address would be
    address, parts, *_targets = pickle.loads(pickle.dumps(kept))
    call_twice(address, parts)
    assert parts[0][0] == 4


def test_an_error_passes_back_through_a_linked_call():
    address, parts, *_targets = linked(lambda question: question // 0)
    with pytest.raises(ZeroDivisionError):
        call_twice(address, parts)
