"""Home Assistant's core with its MQTT integration alone. It prints each change of a state."""

import asyncio
import json
import sys

from homeassistant import auth, bootstrap, config_entries, const, core, loader
from homeassistant.setup import async_setup_component


async def main(folder, broker_port, own_port):
    def tell(name, value):
        print(json.dumps({name: value}), flush=True)

    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    settings = {"http": {"server_host": "127.0.0.1", "server_port": int(own_port)}}
    for component in ("homeassistant", "http"):
        assert await async_setup_component(hass, component, settings)
    hass.bus.async_listen(
        const.EVENT_STATE_CHANGED,
        core.callback(lambda event: tell(event.data["entity_id"], event.data["new_state"].state)),
    )
    await hass.config_entries.async_add(
        config_entries.ConfigEntry(
            domain="mqtt",
            data={"broker": "127.0.0.1", "port": int(broker_port)},
            **{key: {} for key in ("options", "discovery_keys", "subentries_data")},
            **dict.fromkeys(("title", "source", "unique_id"), "user"),
            version=1,
            minor_version=1,
        )
    )
    tell("version", const.__version__)
    await hass.async_run()


asyncio.run(main(*sys.argv[1:]))
