"""What people would write without this provider. Each gives every site's station with each of its pumps."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import requests
import sqlalchemy as sa

from benchmarks.harness import DATABASE

Item = dict[str, Any]
FIELDS = "Items.Id;Items.Name;Items.Path;Items.TemplateName"
PAGE = 1000
ROWS = sa.Table(
    "matches", sa.MetaData(), sa.Column("position", sa.Integer, primary_key=True), sa.Column("body", sa.Text)
)


class Api:
    def __init__(self, url: str) -> None:
        self.url, self.session = url, requests.Session()
        self.database = self.get("assetdatabases", path=DATABASE, selectedFields="WebId")["WebId"]

    def get(self, route: str, **parameters: Any) -> Item:
        reply = self.session.get(f"{self.url}/{route}", params=parameters, timeout=120)
        reply.raise_for_status()
        return reply.json()

    def pages(self, route: str, **parameters: Any) -> Iterator[Item]:
        for start in range(0, 10**9, PAGE):
            items = self.get(route, **parameters, sortField="ID", startIndex=start, maxCount=PAGE)["Items"]
            yield from items
            if len(items) < PAGE:
                return


def walk(url: str, engine: sa.Engine, *, skip_leaves: bool) -> int:
    """(a) Child by child from the top."""
    api, found = Api(url), {"Site": [], "Weather Station": [], "Pump": []}
    routes, seen = [f"assetdatabases/{api.database}/elements"], set()
    while routes:
        for item in api.pages(
            routes.pop(), selectedFields=f"{FIELDS};Items.WebId;Items.HasChildren", webIdType="IDOnly"
        ):
            if item["Id"] not in seen:
                seen.add(item["Id"])
                found.get(item["TemplateName"].removeprefix("Booster "), []).append(item)
                if item["HasChildren"] or not skip_leaves:
                    routes.append(f"elements/{item['WebId']}/elements")
    return _join_and_store(found.__getitem__, engine)


def careful_script(url: str, engine: sa.Engine) -> int:
    """(b) One listing per template with selected fields, a dictionary join, a JSON row per match."""
    api = Api(url)
    route, common = f"assetdatabases/{api.database}/elements", {"searchFullHierarchy": True, "selectedFields": FIELDS}
    return _join_and_store(lambda template: list(api.pages(route, templateName=template, **common)), engine)


def published_client(url: str, engine: sa.Engine) -> int:
    """(c) The same, with pi-web-sdk doing the listing."""
    from pi_web_sdk import PIWebAPIClient, PIWebAPIConfig

    databases = PIWebAPIClient(PIWebAPIConfig(base_url=url)).asset_database
    web_id = Api(url).database

    def listing(template: str) -> list[Item]:
        return databases.get_all_elements(web_id, template_name=template, selected_fields=FIELDS)["Items"]

    return _join_and_store(listing, engine)


def _join_and_store(listing: Callable[[str], list[Item]], engine: sa.Engine) -> int:
    sites = {site["Path"]: site for site in listing("Site")}
    stations = {station["Path"].rpartition("\\")[0]: station for station in listing("Weather Station")}
    rows = []
    for pump in listing("Pump"):
        path = pump["Path"]
        while path and path not in sites:
            path = path.rpartition("\\")[0]
        if path in stations:
            match = {"site": sites[path], "station": stations[path], "pump": pump}
            rows.append({"position": len(rows), "body": json.dumps(match)})
    with engine.begin() as connection:
        ROWS.create(connection, checkfirst=True)
        connection.execute(sa.delete(ROWS))
        connection.execute(sa.insert(ROWS), rows)
    return len(rows)


def read_rows(engine: sa.Engine) -> Iterator[Item]:
    with engine.connect() as connection:
        yield from map(json.loads, connection.scalars(sa.select(ROWS.c.body).order_by(ROWS.c.position)))


def stream_by_stream(url: str, web_ids: list[str], start: datetime, end: datetime) -> int:
    api, window = Api(url), {"startTime": start.isoformat(), "endTime": end.isoformat()}
    fields = "Items.Timestamp;Items.Value;Items.Good"
    return sum(
        len(api.get(f"streams/{web_id}/recorded", **window, selectedFields=fields)["Items"]) for web_id in web_ids
    )
