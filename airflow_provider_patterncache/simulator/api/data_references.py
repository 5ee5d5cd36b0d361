"""How an attribute describes where its values come from."""

from base64 import urlsafe_b64encode
from string import ascii_uppercase
from zlib import crc32

from airflow_provider_patterncache.simulator.af.attributes import PI_POINT, Formula, Point, Source, Static
from airflow_provider_patterncache.simulator.af.objects import InstanceAttribute
from airflow_provider_patterncache.simulator.af.streams import is_broken, point_key
from airflow_provider_patterncache.simulator.api import webids
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Json

_POINT_TYPES = {
    "Double": "Float64",
    "Single": "Float32",
    "Int16": "Int16",
    "Int32": "Int32",
    "Boolean": "Digital",
    "EnumerationValue": "Digital",
    "String": "String",
    "DateTime": "Timestamp",
}


def plug_in(call: Call, source: Source) -> str | None:
    return source.plug_in or call.empty_text


def config_string(call: Call, source: Source) -> str:
    if isinstance(source, Static):
        return ""
    if isinstance(source, Formula):
        variables = dict(zip(ascii_uppercase, source.inputs, strict=False))
        return "".join(f"{letter}={name};" for letter, name in variables.items()) + f"[f({','.join(variables)})]"
    return f"{call.plant.server.path}\\{source.tag}" if source.tag else r"\\%Server%\%Element%.%Attribute%"


def data_reference(call: Call, item: InstanceAttribute) -> Json:
    source = item.attribute.source
    found: Json = {"Type": plug_in(call, source)}
    if isinstance(source, Point) and source.plug_in == PI_POINT and not is_broken(call.plant.archive, item):
        found["PIPoint"] = _pi_point(call, item, source)
    return found


def _pi_point(call: Call, item: InstanceAttribute, point: Point) -> Json:
    # Named by GUID, because a point keeps its name when its element is renamed.
    name = point.tag or f"{item.name}.{item.id}"
    path = f"{call.plant.server.path}\\{name}"
    number = crc32(point_key(item, point).encode()) >> 1
    token = urlsafe_b64encode(number.to_bytes(4, "little")).decode().rstrip("=")
    point_type = _POINT_TYPES.get(point.type, "Float64")
    return {
        "WebId": webids.encode(call.form, webids.POINT, call.plant.server.token, token, path),
        "Id": number,
        "Name": name,
        "Path": path,
        "Descriptor": "",
        "PointClass": "classic",
        "PointType": point_type,
        "DigitalSetName": item.name if point_type == "Digital" else "",
        "EngineeringUnits": point.unit,
        "Span": 100.0,
        "Zero": 0.0,
        "Step": point.step,
        "Future": False,
        "DisplayDigits": -5,
    }
