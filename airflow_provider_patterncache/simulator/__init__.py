"""A PI Web API simulator. It shares no code with the client, so that the two cannot share a mistake."""

from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.af.attributes import Formula, Point, Spoilt, State, Static
from airflow_provider_patterncache.simulator.af.export import ExportError, load_export
from airflow_provider_patterncache.simulator.af.generate import generate_plant, generate_plant_of
from airflow_provider_patterncache.simulator.af.objects import Element, EventFrame
from airflow_provider_patterncache.simulator.af.plant import Plant
from airflow_provider_patterncache.simulator.api.messages import Request
from airflow_provider_patterncache.simulator.behaviour import VARIANTS, Behaviour
from airflow_provider_patterncache.simulator.faults import Fault
from airflow_provider_patterncache.simulator.server import Simulator
from airflow_provider_patterncache.simulator.traffic import Stats

__all__ = [
    "VARIANTS",
    "Behaviour",
    "Element",
    "Event",
    "EventFrame",
    "ExportError",
    "Fault",
    "Formula",
    "Plant",
    "Point",
    "Request",
    "Simulator",
    "Spoilt",
    "State",
    "Static",
    "Stats",
    "generate_plant",
    "generate_plant_of",
    "load_export",
]
