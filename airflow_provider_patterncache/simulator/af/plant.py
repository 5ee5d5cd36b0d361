"""Everything that the simulator serves."""

from airflow_provider_patterncache.simulator.af.frame_changes import FrameChanges
from airflow_provider_patterncache.simulator.af.stream_changes import StreamChanges


class Plant(StreamChanges, FrameChanges):
    """A database that can be changed from any thread while it is served.

    Methods take an element, or its path below the database (``""`` is the database itself). They raise
    ``KeyError`` for something that does not exist and ``ValueError`` for something AF does not allow.
    The same calls in the same order give the same GUIDs.
    """
