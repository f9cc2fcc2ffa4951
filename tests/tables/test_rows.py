import math

import pytest

from marketsim.errors import InputError
from marketsim.tables import Column, Table

HEADER = "name,owner,capacity,marginal_cost\n"
BODY = "Café 1,Öko AG,1400.0,9.5\nHafen,Total,320.5,41.25\n"
CLEAN = HEADER + BODY
EXPECTED = [["Café 1", "Öko AG", 1400.0, 9.5], ["Hafen", "Total", 320.5, 41.25]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",").replace("1400", "1.400")

SAME = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").rstrip(),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "titles": "Plants, as of May\n\n" + CLEAN,
    "padded titles": "Plants;;;\nAs of;01.05.2026;;\n;;;\n" + GERMAN + ";;;\n",
    "separator line": "sep=|\n" + CLEAN.replace(",", "|"),
    "group names": "Plant,,Figures,\n" + CLEAN,
    "row of units": HEADER + ",,GW,ct/kWh\nCafé 1,Öko AG,1.4,0.95\nHafen,Total,0.3205,4.125\n",
    "units in headers": "NAME, Owner ,capacity_kw,Cost [€/MWh]\n"
    + BODY.replace("1400.0", "1400000").replace("320.5", "320500"),
    "units in cells": CLEAN.replace("1400.0", "1.4 GW").replace("9.5", "€9.50"),
    "quoted thousands": CLEAN.replace("1400.0", '"1,400.0"'),
    "spaces before quotes": CLEAN.replace("1400.0", ' "1,400"').replace("Total", ' "Total"'),
    "totals": CLEAN + "Total,,1720.5,\n",
    "footnotes": CLEAN + "\nFigures are net.\nSource: own survey\n",
    "joined files": CLEAN.replace("Hafen", HEADER + "Hafen"),
    "separators after the data": HEADER + BODY.replace("\n", ",\n"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n  \n"),
}


@pytest.mark.parametrize("way", SAME)
def test_a_fleet_reads_the_same_however_it_is_saved(saved, fleet, way):
    assert saved(SAME[way]).rows(fleet).to_numpy().tolist() == EXPECTED


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of data"),
        ("Title\n\n" + CLEAN.replace("320.5", "soon"), "row 5, column 'capacity': 'soon' is not a"),
        (CLEAN.replace("1400.0,9.5", "soon,soon"), "row 2, column 'capacity': 'soon'"),
        (CLEAN.replace("320.5", "-3"), "row 3.*'-3' must be at least 0"),
        (CLEAN.replace("320.5", ""), "row 3.*blank"),
        (CLEAN.replace("320.5", "1e999"), "not a finite number"),
        (CLEAN.replace("Hafen", "Café  1"), "row 3.*also in row 2"),
        (CLEAN.replace("capacity", "Net MW"), "no column 'capacity'.*'Net MW'.*`columns"),
        (CLEAN.replace("capacity", "capacity (MWh)"), "is in MWh, which does not convert to MW"),
        (CLEAN.replace("owner", "capacity"), "any of the columns"),
        (CLEAN.replace("1400.0", "1,400.0"), "row 2 has 5 cells under 4 headers"),
        (CLEAN.replace("Hafen", '"Hafen'), "row 3: a quotation mark is never closed"),
        (CLEAN.replace("9.5", '"9.5'), "row 2: a quotation mark is never closed"),
        (CLEAN.replace("9.5", "$9").replace("41.25", "€4"), "Use one unit"),
        (CLEAN.replace("Total", "ÖKO AG"), "row 3.*only in case"),
        (CLEAN + "Total,,1500,\n", "row 4.*totals"),
        (CLEAN.encode("utf-16-le"), "`encoding"),
        (b"PK\x03\x04 and so on", "not a text file"),
    ],
)
def test_a_fault_is_named_with_its_field_file_and_row(saved, fleet, contents, message):
    with pytest.raises(InputError, match=f"^market.units: data.csv.*{message}"):
        saved(contents).rows(fleet, field="market.units")


def test_rows_keep_the_numbers_that_a_spreadsheet_shows(saved, fleet):
    text = "Title\n\nname,capacity,cost,site\na,1,2,x\n\nb,3,4\n"
    rows = saved(text).rows(fleet)
    assert rows.index.tolist() == [4, 6]
    assert rows.attrs["ignored"] == ["site"]


def test_a_plant_called_total_is_kept(saved, fleet):
    assert len(saved(CLEAN + "Total,,50,7\n".replace(",,", ",Total,")).rows(fleet)) == 3
    assert len(saved("name,capacity,cost\na,10,1\nb,20,2\nTotal,5,9\n").rows(fleet)) == 3


def test_a_mapping_goes_before_a_header_of_our_name(saved, fleet):
    text = "Plant,capacity,Net kW,SRMC\na,9,2000,3\n"
    mapping = {"name": "plant", "capacity": "Net kW", "marginal_cost": "SRMC"}
    assert saved(text, columns=mapping).rows(fleet).capacity.tolist() == [2]
    with pytest.raises(InputError, match="Ours go first"):
        saved(text, columns={"Plant": "name"}).rows(fleet)


def test_text_stays_as_it_was_typed(saved):
    rows = saved("name,size\n007,1\nNA,2\n1.10,3\n=A1,4\n").rows([Column("name", "text")])
    assert rows.name.tolist() == ["007", "NA", "1.10", "=A1"]


def test_blank_cells_and_absent_columns_take_their_defaults(saved):
    rows = saved("count,on,share (%),due\n2,yes,35,2026-01-02\n,,,\n,FALSE,-,\n").rows(
        [
            Column("count", "whole", default=7),
            Column("on", "flag"),
            Column("share", "number", default=None),
            Column("due", "time", default=None),
            Column("limit", "number", default=math.inf),
        ]
    )
    assert rows["count"].tolist() == [2, 7]
    assert rows.on.tolist() == [True, False]
    assert rows.share.tolist() == pytest.approx([0.35, math.nan], nan_ok=True)
    assert rows.due.isna().tolist() == [False, True]
    assert rows.limit.tolist() == [math.inf] * 2


@pytest.mark.parametrize(("kind", "message"), [("whole", "whole number"), ("flag", "neither")])
def test_a_fraction_is_no_count_and_no_flag(kind, message):
    with pytest.raises(InputError, match=message):
        Table(inline=[{"a": 2.5}]).rows([Column("a", kind)])


def test_a_misspelt_key_in_an_inline_row_is_refused(fleet):
    with pytest.raises(InputError, match="Did you mean 'owner'"):
        Table(inline=[{"name": "a", "onwer": "b", "capacity": 1, "cost": 2}]).rows(fleet)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["É", "Åbo ¼ ½ ± §§", "Œuvre – €", "ÄÖÜßäöü", "Süd", "\u20135"])
@pytest.mark.parametrize("plain_rows", [0, 3000])
def test_accents_survive_wherever_they_are(saved, encoding, name, plain_rows):
    text = "name,size\n" + "plain,1\n" * plain_rows + f"{name},2\n"
    assert saved(text.encode(encoding)).rows([Column("name", "text")]).name.iloc[-1] == name


def test_another_encoding_is_read_when_it_is_named(saved):
    table = saved("name,size\nŁódź,1\n".encode("cp1250"), encoding="cp1250")
    assert table.rows([Column("name", "text")]).name.tolist() == ["Łódź"]
