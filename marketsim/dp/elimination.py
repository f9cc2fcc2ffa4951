"""Gaussian elimination for one small class of a chain, without subtraction.

Each pivot is found as the probability of leaving its state, and not as 1 less the probability of
staying (the idea of Grassmann, Taksar and Heyman). So the answer is accurate even where play leaves
the class with a probability below the rounding error of 1.

`table` holds the class's discounted transition probabilities, row after row. Each row has one more
column, for the probability of leaving the class or being discounted away.
"""

from marketsim.arrays import Floats
from marketsim.dp.chains import Chain
from marketsim.jit import compiled_in_place, inline, unsigned


@inline
def factorise(
    chain: Chain, first: int, size: int, discount: float, table: Floats, anchor: int
) -> None:
    """Leave the multipliers below the diagonal of `table`, and the pivots on it.

    Play stops at the state `anchor`, unless that is -1.
    """
    width = size + 1
    for cell in range(size * width):
        table[unsigned(cell)] = 0.0
    for row in range(size):
        if first + row == anchor:
            table[row * width + size] = 1.0
            continue
        table[row * width + size] = 1 - discount + discount * chain.ending[first + row]
        for entry in range(chain.first_entry[first + row], chain.first_entry[first + row + 1]):
            column = chain.successors[unsigned(entry)] - first
            cell = row * width + (column if column >= 0 else size)
            table[unsigned(cell)] += discount * chain.probabilities[unsigned(entry)]
    for pivot in range(size):
        top = pivot * width
        leaving = 0.0
        for column in range(pivot + 1, width):
            leaving += table[unsigned(top + column)]
        table[top + pivot] = leaving
        for row in range(pivot + 1, size):
            left = row * width
            if table[unsigned(left + pivot)] != 0:
                multiplier = table[unsigned(left + pivot)] / leaving
                table[unsigned(left + pivot)] = multiplier
                for column in range(pivot + 1, width):
                    table[unsigned(left + column)] += multiplier * table[unsigned(top + column)]


@inline
def substitute(table: Floats, first: int, size: int, values: Floats) -> None:
    """Turn the class's rewards in `values` into their expected sums until play leaves it."""
    width = size + 1
    for row in range(size):
        total = values[first + row]
        for column in range(row):
            total += table[unsigned(row * width + column)] * values[unsigned(first + column)]
        values[first + row] = total
    for row in range(size - 1, -1, -1):
        total = values[first + row]
        for column in range(row + 1, size):
            total += table[unsigned(row * width + column)] * values[unsigned(first + column)]
        values[first + row] = total / table[row * width + row]


@inline
def substitute_visits(table: Floats, first: int, size: int, closed: bool, visits: Floats) -> None:
    """Turn arrivals in the class into expected visits or, if it is closed, into long-run shares."""
    width = size + 1
    for column in range(size):
        if closed:
            visits[first + column] = 1.0 if column == size - 1 else 0.0
            continue
        total = visits[first + column]
        for row in range(column):
            total += table[unsigned(row * width + column)] * visits[unsigned(first + row)]
        visits[first + column] = total / table[column * width + column]
    for column in range(size - 2, -1, -1):
        total = visits[first + column]
        for row in range(column + 1, size):
            total += table[unsigned(row * width + column)] * visits[unsigned(first + row)]
        visits[first + column] = total
        if closed:
            # Shares may differ by more than a float's range, so they are rescaled at every step.
            shrink = 1 / (1 + total)
            for row in range(column, size):
                visits[unsigned(first + row)] *= shrink


@compiled_in_place
def eliminate(
    chain: Chain,
    first: int,
    size: int,
    discount: float,
    visits: bool,
    table: Floats,
    values: Floats,
) -> None:
    """Solve one class that play leaves, for its sums of rewards or else for its `visits`."""
    factorise(chain, first, size, discount, table, -1)
    if visits:
        substitute_visits(table, first, size, False, values)
    else:
        substitute(table, first, size, values)
