import warnings

import numpy as np
import pandas as pd
import pytest

from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.markets.electricity import Electricity

ASSUME = {
    "powerplant_units.csv": """\
name,technology,bidding_EOM,fuel_type,emission_factor,max_power,efficiency,ramp_up,additional_cost,unit_operator,node
Wind,wind,naive,renewable,0,100,1,,1,Many,north
Coal,coal,naive,hard coal,0.3,100,0.4,20,2,Old,north
Gas,gas,naive,natural gas,0.2,100,0.5,50,3,New,south
""",
    "demand_units.csv": "name,technology,node\ntown,inflex,south\nspare,reserve,south\n",
    "demand_df.csv": "datetime,town,spare\n2025-01-01 00:00,-40,9\n2025-01-01 00:30,-150,9\n",
    "availability_df.csv": "datetime,Wind,Gone\n2025-01-01 00:00,50,1\n2025-01-01 00:30,20,1\n",
    "fuel_prices_df.csv": "fuel,hard coal,natural gas,co2\nprice,8,25,20\n",
    "storage_units.csv": "name,capacity\nLake,500\n",
}
NODES = {
    "buses.csv": "name,v_nom\nnorth,380\nsouth,380\n",
    "lines.csv": "name,bus0,bus1,s_nom,s_max_pu,x\n0,north,south,200,0.5,0.01\n",
}
PYPSA = {
    "buses.csv": "name,carrier\na,AC\nb,AC\ntank,H2\n",
    "generators.csv": """\
name,bus,p_nom,p_nom_extendable,p_nom_opt,marginal_cost,carrier,active
built,a,0,True,80,5,gas,True
shut,a,50,False,50,1,gas,False
shed,a,1e9,False,1e9,100,load,True
reformer,tank,9,False,9,1,gas,True
""",
    "loads.csv": "name,bus,p_set\ntown,a,30\n",
}


def build(folder, files, options=(), **keys):
    for name, text in files.items():
        (folder / name).write_text(text)
    market = Electricity.model_validate({"folder": {"path": folder, **dict(options)}, **keys})
    return market.build(Objective(), [market])


def test_an_assume_folder_gives_costs_from_fuel_and_lists_what_is_ignored(tmp_path):
    market = build(tmp_path, ASSUME)
    coal, found = (8 + 20 * 0.3) / 0.4 + 2, market.solve()
    assert market.fair_prices == pytest.approx([1, (25 + 20 * 0.2) / 0.5 + 3])
    assert market.fleet.mean_cost[market.fleet.units["name"] == "Coal"] == pytest.approx(coal)
    assert (market.fleet.demand.tolist(), market.fleet.hours) == ([40, 150], 0.5)
    assert market.names == ["New", "Old"]
    ignored = found.tables["ignored"].set_index("part")["topic"]
    assert list(ignored[["ramp_up", "spare", "the whole file"]]) == [
        "ramps",
        "reserve markets",
        "storage",
    ]
    assert any("ramps" in note and "storage" in note for note in found.notes)


def test_assumes_lines_are_read_unless_the_network_is_turned_off(tmp_path):
    assert build(tmp_path, ASSUME | NODES).at_cost.prices[1] == pytest.approx([37, 61])
    found = build(tmp_path, {}, {"network": False}).solve()
    assert "the network" in set(found.tables["ignored"]["topic"])


def test_the_scenarios_own_keys_come_before_the_folders(tmp_path):
    market = build(tmp_path, ASSUME, {"renewables_learn": True}, fuel_prices={"natural gas": 50})
    assert market.fair_prices[1] == pytest.approx((50 + 20 * 0.2) / 0.5 + 3)
    assert "Many" in market.names


def test_only_active_generators_of_electricity_are_read_at_their_built_size(tmp_path):
    market = build(tmp_path, PYPSA)
    assert market.fleet.units[["name", "capacity"]].to_numpy().tolist() == [["built", 80]]
    assert {"shed", "reformer"} <= set(market.solve().tables["ignored"]["part"])


def exported(buses, folder):
    """A random network with every kind of branch, and PyPSA's prices on it."""
    pypsa = pytest.importorskip("pypsa")

    rng, network = np.random.default_rng(buses), pypsa.Network()
    hours, names = pd.date_range("2025-01-01", periods=4, freq="h"), [str(n) for n in range(buses)]
    network.set_snapshots(hours)

    def series(low, high, columns):
        return pd.DataFrame(rng.uniform(low, high, (len(hours), len(columns))), hours, columns)

    def branches(kind, ends, **attributes):
        bus0, bus1 = np.array(ends).T.astype(str).tolist()
        network.add(
            kind[0], [f"{kind[1]}{n}" for n in range(len(ends))], bus0=bus0, bus1=bus1, **attributes
        )

    def pairs(count):
        return [rng.choice(buses, 2, replace=False) for _ in range(count)]

    network.add("Bus", names, v_nom=rng.choice([220.0, 380.0], buses))
    tree = [(rng.integers(bus), bus) for bus in range(1, buses)]
    branches(
        ("Line", "l"),
        tree,
        x=rng.uniform(5, 30, buses - 1),
        s_nom=rng.uniform(30, 150, buses - 1),
        s_max_pu=0.7,
    )
    branches(
        ("Line", "typed"),
        pairs(buses // 3),
        type="Al/St 240/40 4-bundle 380.0",
        length=90,
        num_parallel=2,
        s_nom=80,
    )
    branches(("Transformer", "t"), pairs(buses // 5), x=0.02, s_nom=70, tap_ratio=1.05)
    branches(("Link", "k"), pairs(buses // 5), p_nom=15, p_min_pu=-0.5)
    network.add("Load", names, bus=names, p_set=series(20, 90, names))
    wind, gas = ([f"{name} {kind}" for name in names] for kind in ("wind", "gas"))
    network.add(
        "Generator",
        wind,
        bus=names,
        p_nom=rng.uniform(0, 150, buses),
        p_max_pu=series(0, 1, wind),
        marginal_cost=rng.uniform(0, 5, buses),
    )
    network.add(
        "Generator", gas, bus=names, p_nom=100, p_max_pu=0.95, marginal_cost=series(20, 90, gas)
    )
    network.export_to_csv_folder(folder)
    assert network.optimize(log_to_console=False)[1] == "optimal"
    return network


@pytest.mark.parametrize("buses", [5, 100])
def test_nodal_prices_and_cost_equal_pypsas(buses, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        network = exported(buses, tmp_path)
    market = build(tmp_path, {})
    theirs = network.buses_t.marginal_price[market.system.topology.buses].to_numpy()
    assert np.ptp(theirs, axis=1).max() > 10
    assert market.at_cost.prices == pytest.approx(theirs, abs=1e-6)
    assert market.at_cost.periods["cost"].sum() == pytest.approx(network.objective)
    assert market.fleet.times.equals(network.snapshots)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "neither ASSUME's"),
        ({"powerplant_units.csv": ASSUME["powerplant_units.csv"]}, "no demand_df.csv"),
        (
            ASSUME
            | {"availability_df.csv": "datetime,Wind\n2024-01-01 00:00,1\n2024-01-01 00:30,1\n"},
            "availability_df.csv.*does not cover",
        ),
        (PYPSA | {"loads.csv": "name,bus,p_set\ntown,b,30\n"}, "'a' and 'b', so each is an island"),
        (PYPSA | {"loads.csv": "name,bus,p_set\ntown,c,30\n"}, "'town' at the bus 'c'"),
        (PYPSA | {"loads-p_set.csv": ",town\n0,1\n1,2\n"}, "loads-p_set.csv has 2 rows"),
        (PYPSA | {"lines.csv": "name,bus0,bus1,type\nl,a,b,Odd\n"}, "calculate_dependent_values"),
    ],
)
def test_a_faulty_folder_is_refused_by_name(files, words, tmp_path):
    with pytest.raises(InputError, match=words):
        build(tmp_path, files)
