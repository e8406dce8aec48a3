"""fakeredis, with the one Lua library that our scripts need and it lacks."""

import fakeredis
import msgpack


def fake_redis():
    server = fakeredis.FakeServer()
    client = fakeredis.FakeRedis(server=server, protocol=2)
    client.eval("return 0", 0)  # Starts its Lua.
    lua = server._lua_runtime
    cmsgpack = {
        b"pack": lambda values: msgpack.packb(list(values.values()), use_bin_type=False),
        b"unpack": lambda data: lua.table_from(msgpack.unpackb(data, raw=True)),
    }
    lua.globals()[b"cmsgpack"] = lua.table_from(cmsgpack)
    server._lua_expected_globals.add(b"cmsgpack")
    return client
