"""Four synthetic plants. They show the product at work and are never evidence of its accuracy."""

from simulator.plants.boiler import BOILER
from simulator.plants.coal_plant import COAL_PLANT
from simulator.plants.incinerator import INCINERATOR
from simulator.plants.scr import SCR

PLANTS = {plant.name: plant for plant in (INCINERATOR, BOILER, COAL_PLANT, SCR)}
