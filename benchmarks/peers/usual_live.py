"""The usual script, live: python -m benchmarks.peers.usual_live BUNDLE MQTT_PORT INFLUX_URL

It trusts scans to come whole and in order, and keeps nothing over a restart.
"""

import asyncio
import json
import socket
import sys
from pathlib import Path

import aiomqtt
import pandas as pd
from influxdb_client import InfluxDBClient

from benchmarks.peers.usual_model import ESTIMATOR_WINDOW, Model

STEP = 30_000


async def serve(model: Model, port: int, influx_url: str) -> None:
    # InfluxDB 1.6 has only /write. The client appends its own path, which this turns into a spare parameter.
    address = f"{influx_url}/write?db=emissions&precision=ms&spare="
    influx = InfluxDBClient(address, token="", org="-").write_api()  # in batches, in the background
    no_delay = (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    window, rows = pd.DataFrame(), []
    async with aiomqtt.Client("127.0.0.1", port, socket_options=[no_delay]) as client:
        await client.subscribe("plant/boiler/#", qos=1)
        print("Subscribed", flush=True)
        async for message in client.messages:
            scan = json.loads(message.payload)
            rows.append(scan["values"])
            if (time := scan["ts"]) % STEP:
                continue
            means, rows = pd.DataFrame(rows).mean(), []
            window = pd.concat([window, means.to_frame().T], ignore_index=True).tail(ESTIMATOR_WINDOW)
            points = []
            if len(window) == ESTIMATOR_WINDOW:
                scores = model.standardise(window)
                [estimate] = model.estimate(scores)
                body = json.dumps({"time": time, "value": estimate})
                await client.publish("softsensor/boiler/estimate/NOx", body, qos=1)
                [forecast] = model.forecast(scores)
                body = json.dumps({"issued": time, "points": forecast})
                await client.publish("softsensor/boiler/forecast/NOx", body, qos=1)
                points = [f"forecast,lead={n} value={v} {time + n * STEP}" for n, v in enumerate(forecast, 1)]
                points.append(f"estimate value={estimate} {time}")
            points += [f"step_mean,tag={tag} value={mean} {time}" for tag, mean in means.dropna().items()]
            influx.write("emissions", record="\n".join(points), write_precision="ms")


if __name__ == "__main__":
    asyncio.run(serve(Model(Path(sys.argv[1])), int(sys.argv[2]), sys.argv[3]))
