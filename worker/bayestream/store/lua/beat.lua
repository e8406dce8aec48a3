-- The one heartbeat of a worker's process, which says what it serves.
--
-- KEYS    the workers of the server
-- ARGV    plan, then what it serves; without that it is leaving
-- plan    worker: its name
--         silence: milliseconds without a heartbeat after which a worker is gone
-- Result  the names and heartbeats of those that are left, in turn

local workers, plan, now = KEYS[1], cjson.decode(ARGV[1]), now_ms()

redis.call('HDEL', workers, plan.worker) -- A first write that frees memory lets the rest through.
if ARGV[2] then redis.call('HSET', workers, plan.worker, string.format('%d ', now) .. ARGV[2]) end
drop_silent(workers, now, plan.silence)
redis.call('PEXPIRE', workers, plan.silence)
return redis.call('HGETALL', workers)
