"""Models from dense arrays, a sparse matrix, a table of transitions or a Python function."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from marketsim.arrays import Array, Floats, Integers
from marketsim.dp.assembly import END, LabelledModel, Transitions, assemble, check_size
from marketsim.errors import InputError


def from_arrays(
    transitions: ArrayLike, rewards: ArrayLike, *, ending: ArrayLike = 0.0
) -> LabelledModel:
    """A model from `transitions[state, action, next_state]` and `rewards[state, action]`.

    A reward of -inf forbids the action. `ending[state, action]` is the probability of stopping.
    """
    dense = _numbers("transitions", transitions)
    if dense.ndim != 3 or dense.shape[0] != dense.shape[2]:
        raise InputError(
            f"`transitions` has shape {dense.shape}. Give it the shape (states, actions, states)."
        )
    check_size(len(dense), int(np.count_nonzero(dense)))
    earned = _numbers("rewards", rewards, dense.shape[:2])
    allowed = ~np.isneginf(earned)
    states, actions = np.nonzero(allowed)
    rows = dense[allowed]
    pairs, successors = np.nonzero(rows)
    moves = Transitions(pairs, successors, rows[pairs, successors])
    moves = _with_ending(moves, _numbers("ending", ending, allowed.shape)[allowed])
    return assemble(np.arange(len(dense)), states, actions, earned[allowed], moves)


def from_sparse(
    transitions: Any,
    rewards: ArrayLike,
    states: ArrayLike,
    actions: ArrayLike,
    *,
    ending: ArrayLike = 0.0,
) -> LabelledModel:
    """A model from a SciPy matrix with a row for each pair and a column for each next state.

    The other arguments give each row's reward, state number, action, and probability of stopping.
    """
    from scipy.sparse import coo_array

    matrix = coo_array(transitions)
    count, size = matrix.shape
    check_size(size, matrix.nnz)
    numbers = _column("states", states, count)
    if (
        numbers.dtype.kind not in "iu"
        or not 0 <= numbers.min(initial=0) <= numbers.max(initial=0) < size
    ):
        raise InputError(f"`states` must hold state numbers from 0 to {size - 1}.")
    labels = _column("actions", actions, count)
    order = _order_without_repeats("state and action", numbers, _codes(labels)[1])
    rows = np.argsort(order)[matrix.row]
    moves = Transitions(rows, matrix.col.astype(np.int64), _numbers("transitions", matrix.data))
    return assemble(
        np.arange(size),
        numbers[order].astype(np.int64),
        labels[order],
        _numbers("rewards", rewards, (count,))[order],
        _with_ending(moves, _numbers("ending", ending, (count,))[order]),
        lambda pair: f" (row {order[pair]})",
    )


def from_transitions(
    states: ArrayLike,
    actions: ArrayLike,
    next_states: ArrayLike,
    probabilities: ArrayLike,
    rewards: ArrayLike,
    ends: ArrayLike = False,
) -> LabelledModel:
    """A model from the columns of a table with one row for each transition, counted from 0.

    States and actions are numbers or text, and are sorted. Where `ends` is true, the episode stops
    and the next state is only a name.
    """
    count = np.size(states)
    check_size(min(count, 1), count)
    labels, numbers = _codes(_column("states", states, count))
    action_labels, action_numbers = _codes(_column("actions", actions, count))
    next_labels, next_numbers = _codes(_column("next_states", next_states, count))
    chances = _numbers("probabilities", probabilities, (count,))
    earned = _numbers("rewards", rewards, (count,))
    stops = _numbers("ends", ends, (count,))
    check_size(len(labels), count)
    for name, column, valid, remedy in (
        ("probability", chances, (chances >= 0) & np.isfinite(chances), "a number from 0 to 1"),
        ("reward", earned, np.isfinite(earned), "a finite number"),
        ("`ends`", stops, (stops == 0) | (stops == 1), "true or false"),
    ):
        if not valid.all():
            row = valid.argmin()
            raise InputError(f"Row {row} has {column[row]} for its {name}. Give {remedy}.")
    _order_without_repeats("transition", numbers, action_numbers, next_numbers, earned, stops)

    known = {label: number for number, label in enumerate(labels.tolist())}
    successors = np.array([known.get(label, END) for label in next_labels.tolist()])[next_numbers]
    if (stranded := (successors == END) & (stops == 0) & (chances > 0)).any():
        row = stranded.argmax()
        raise InputError(
            f"Row {row} leads to state {next_labels.item(next_numbers[row])!r}, which has no "
            "rows. Add them, or mark this row in `ends`."
        )
    _, first_rows, pairs = np.unique(
        numbers * len(action_labels) + action_numbers, return_index=True, return_inverse=True
    )
    moves = Transitions(pairs, np.where(stops, END, successors), chances)
    return assemble(
        labels,
        numbers[first_rows],
        action_labels[action_numbers[first_rows]],
        _expected(moves, earned, len(first_rows)),
        moves,
        lambda pair: f" (from row {first_rows[pair]})",
    )


def from_function[State: Hashable, Action: Hashable](
    outcomes: Callable[[State], Mapping[Action, Iterable[tuple[float, State | None, float]]]],
    starts: Iterable[State],
    *,
    max_states: int = 1_000_000,
) -> LabelledModel:
    """A model of every state that can be reached from `starts`, which are numbered first.

    `outcomes(state)` maps each allowed action to its (probability, next state, reward) triples. A
    next state of None ends the episode. Triples with the same next state add up.
    """
    states = list(dict.fromkeys(starts))
    numbers: dict[State | None, int] = {None: END} | {
        state: number for number, state in enumerate(states)
    }
    actions: list[Action] = []
    pair_states, pairs, successors = array("q"), array("q"), array("q")
    probabilities, rewards = array("d"), array("d")
    for number, state in enumerate(states):
        for action, triples in outcomes(state).items():
            for probability, following, reward in triples:
                if probability == 0:
                    continue
                if following not in numbers and following is not None:
                    numbers[following] = len(states)
                    states.append(following)
                if len(states) > max_states:
                    raise InputError(
                        f"More than {max_states:,} states can be reached, such as {states[-1]!r}. "
                        "Bound the state, or raise `max_states`."
                    )
                pairs.append(len(actions))
                successors.append(numbers[following])
                probabilities.append(probability)
                rewards.append(reward)
            actions.append(action)
            pair_states.append(number)
        check_size(len(states), len(pairs))
    check_size(len(states), len(pairs))
    moves = Transitions(np.asarray(pairs), np.asarray(successors), np.asarray(probabilities))
    return assemble(
        np.fromiter(states, object),
        np.asarray(pair_states),
        np.fromiter(actions, object),
        _expected(moves, np.asarray(rewards), len(actions)),
        moves,
    )


def _numbers(name: str, given: ArrayLike, shape: tuple[int, ...] | None = None) -> Floats:
    """`given` as floats. With a `shape`, it has that shape or is one number for all."""
    try:
        numbers = np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be an array of numbers: {error}") from None
    if shape is None:
        return numbers
    if numbers.shape not in ((), shape):
        raise InputError(f"`{name}` has shape {numbers.shape}. Give it the shape {shape}.")
    return np.broadcast_to(numbers, shape)


def _column(name: str, given: ArrayLike, count: int) -> Array:
    column = np.asarray(given)
    if column.shape != (count,):
        raise InputError(
            f"`{name}` has shape {column.shape}. Give one label for each of {count} rows."
        )
    return column


def _codes(column: Array) -> tuple[Array, Integers]:
    """The distinct labels, sorted if they can be compared, and each row's place among them."""
    if column.dtype != object:
        return np.unique(column, return_inverse=True)
    labels = list(dict.fromkeys(column.tolist()))
    if len({type(label) for label in labels}) == 1:
        labels.sort()
    places = {label: place for place, label in enumerate(labels)}
    return np.fromiter(labels, object), np.array([places[label] for label in column])


def _order_without_repeats(what: str, *keys: Array) -> Integers:
    """The order that sorts rows by `keys`, of which no two may agree in all."""
    order = np.lexsort(keys[::-1])
    repeated = np.all([key[order[1:]] == key[order[:-1]] for key in keys], axis=0)
    if repeated.any():
        earlier, later = order[repeated.argmax() :][:2]
        raise InputError(f"Row {later} repeats the {what} of row {earlier}. Merge the two rows.")
    return order


def _with_ending(moves: Transitions, ending: Floats) -> Transitions:
    pairs = np.flatnonzero(ending)
    return Transitions(
        np.append(moves.pairs, pairs),
        np.append(moves.successors, np.full(len(pairs), END)),
        np.append(moves.probabilities, ending[pairs]),
    )


def _expected(moves: Transitions, rewards: Floats, count: int) -> Floats:
    # `assemble` names any pair for which this is not finite.
    with np.errstate(invalid="ignore", divide="ignore"):
        total = np.bincount(moves.pairs, moves.probabilities * rewards, count)
        return total / np.bincount(moves.pairs, moves.probabilities, count)
