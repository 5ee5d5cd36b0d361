"""A PI Web API simulator. It shares no code with the client, so that the two cannot share a mistake."""

from .af.attributes import Point, State, Static
from .af.export import ExportError, load_export
from .af.generate import generate_plant, generate_plant_of
from .af.objects import Element, EventFrame
from .af.plant import Plant
from .api.messages import Request
from .behaviour import VARIANTS, Behaviour
from .faults import Fault
from .server import Simulator
from .traffic import Stats

__all__ = [
    "VARIANTS",
    "Behaviour",
    "Element",
    "EventFrame",
    "ExportError",
    "Fault",
    "Plant",
    "Point",
    "Request",
    "Simulator",
    "State",
    "Static",
    "Stats",
    "generate_plant",
    "generate_plant_of",
    "load_export",
]
