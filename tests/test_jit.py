import pickle

import numpy as np
import pytest

from marketsim.callback import Callback, ask_python
from marketsim.jit import compiled, compiled_in_place, inline


def scaling(factor):
    @inline
    def scale(value):
        return factor * value

    @compiled_in_place
    def total(values):
        result = 0.0
        for value in values:
            result += scale(value)
        return result

    return total


@compiled
def ask(address, question):
    return ask_python(address, question) + np.zeros(1, np.int64)[0]


def test_closures_over_different_values_compile_apart():
    assert [scaling(factor)(np.ones(3)) for factor in (2, 5)] == [6, 15]


def test_specialised_code_gives_the_same_answer():
    assert scaling(2).specialised(np.ones(3))(np.ones(4)) == 8


def test_compiled_code_calls_python_also_after_pickling():
    callback = Callback(abs)
    loaded, address = pickle.loads(pickle.dumps((callback, callback.address)))
    del callback
    assert address is loaded.address
    assert ask(address, -7) == 7


def test_an_error_in_a_callback_reaches_the_caller():
    callback = Callback(lambda question: 1 // question)
    with pytest.raises(ZeroDivisionError):
        ask(callback.address, 0)
