"""The markets, by the name that a scenario gives as `kind`."""

from marketsim.markets.settings import MarketSettings
from marketsim.registry import Registry

MARKETS: Registry[MarketSettings] = Registry(
    __name__,
    "kind",
    {
        "electricity": "electricity.Electricity",
        "double-auction": "double_auction.DoubleAuction",
        "bilateral": "bilateral.Bilateral",
        "oligopoly": "oligopoly.Oligopoly",
        "retail-pricing": "retail_pricing.RetailPricing",
        "game": "game.Game",
        "inventory": "inventory.Inventory",
        "supply-chain": "supply_chain.SupplyChain",
        "storage": "storage.Storage",
        "portfolio": "portfolio.Portfolio",
        "option": "option.Option",
        "scheduling": "scheduling.Scheduling",
        "testbed": "testbed.Testbed",
        "grid": "grid.Grid",
        "mdp": "mdp.Mdp",
    },
)
