import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from marketsim.errors import InputError
from marketsim.tables import Table


def read(table):
    return table.series(field="demand").tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("demand;x\n1.200;a\n850,5;b", [1200, 850.5]),
        ("demand;x\n1.200;a\n35.5;b", [1.2, 35.5]),
        ("demand;x\n1.200;3,5\n850;4", [1200, 850]),
        ("demand;x\n1.200;3.5\n850;4", [1.2, 850]),
        ("demand;x\n1.200;a\n1.000.000;b", [1200, 1e6]),
        ("demand;x\n1,200;a\n0,125;b", [1.2, 0.125]),
        ("demand,x\n1.125,a\n2,b", [1.125, 2]),
        ('demand,x\n"1,200",a\n850,b', [1200, 850]),
        ("demand\n1100,5\n1900\n", [1100.5, 1900]),
        (
            "demand;x\n1\u202f234,5;a\n−2;b\n(3);c\n\uff11\uff12;d\n1,5E+03;e",
            [1234.5, -2, -3, 12, 1500],
        ),
        ("demand;x\n1'234.5;a\n12,34,567;b\n-$5;c\n6-;d", [1234.5, 1234567, -5, -6]),
    ],
)
def test_a_notation_is_settled_by_what_the_file_shows(saved, text, expected):
    assert read(saved(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "demand;x\n1.200;1\n850;2",
        "demand\n1.200\n1.500",
        "demand\n1,200\n850",
        "demand,x\n1.200,1\n850,2",
        "demand;x\n1.200;3,5\n35.5;4",
        "demand\tx\n1.200\t01.02.2026\n1.500\t02.02.2026",
    ],
)
def test_three_digits_after_a_mark_with_nothing_to_go_by_are_refused(saved, text):
    with pytest.raises(InputError, match=r"row 2.*'1[.,]200' can be read two ways.*`decimal"):
        read(saved(text))


def test_a_setting_settles_the_mark(saved):
    assert read(saved("demand\n1.200\n850", decimal=",")) == [1200, 850]
    assert read(saved("demand\n1.200\n850", thousands=".")) == [1200, 850]
    assert read(saved("demand\n1.200\n850", decimal=".")) == [1.2, 850]


def test_a_point_between_thousands_never_turns_35_5_into_355(saved):
    with pytest.raises(InputError, match=r"row 3.*'35\.5'"):
        read(saved("demand\n1.200\n35.5", thousands="."))
    with pytest.raises(InputError, match="differ in their decimal mark"):
        read(saved("demand;x\n12,5;a\n35.5;b"))


def test_a_stored_number_is_never_in_doubt():
    assert read(Table(inline=[1.125, "2", 3], decimal=",")) == [1.125, 2, 3]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=6),
    st.sampled_from(["., ", ".,,", ".,'", ",,.", ",,\u00a0"]),
    st.sampled_from([0, 1, 2, 3, 4]),
    st.sampled_from(";\t,"),
)
def test_numbers_come_back_as_written_or_are_called_unclear(saved, counts, marks, places, between):
    values = [count / 10**places for count in counts]
    notation = str.maketrans({".": marks[0], ",": marks[2]})
    cells = [f"{value:,.{places}f}".translate(notation) for value in values]
    text = f"demand{between}x\n" + "".join(f'"{cell}"{between}a\n' for cell in cells)
    assert read(saved(text, decimal=marks[0])) == values
    if between != "," or marks[0] == ".":
        try:
            outcome = read(saved(text))
        except InputError as error:
            outcome = str(error)
        assert outcome == values or "two ways" in outcome
