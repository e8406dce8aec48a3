-- How a model stands, in a reply that is small whatever the model's size. It changes nothing.
--
-- KEYS    head, input, stats, output, dead, workers, troubles, other inputs, teacher, erasing
-- ARGV    plan
-- plan    group, counters (fields of stats)
-- Result  MessagePack of the fields of `_Reply` in redis/glance.py, in their order

local head, input, stats, output, dead, workers, troubles, other_inputs, teacher, erasing = unpack(KEYS)
local plan, now = cjson.decode(ARGV[1]), now_ms()

local counts = redis.call('HMGET', stats, 'settled:' .. input, unpack(plan.counters))
for index = 1, #counts do counts[index] = tonumber(counts[index] or 0) end
local settled = table.remove(counts, 1)

local stream = {['entries-added'] = 0, groups = 0}
if redis.call('EXISTS', input) == 1 then stream = as_table(redis.call('XINFO', 'STREAM', input)) end

return cmsgpack.pack({
  now,
  redis.call('EXISTS', head) == 1,
  redis.call('HGET', head, 'stamp') or '',
  waiting_on(input, plan.group, now),
  counts,
  redis.call('XLEN', output),
  redis.call('XLEN', dead),
  redis.call('HGETALL', workers),
  redis.call('HGETALL', troubles),
  stream['entries-added'] == settled,
  stream.groups > 1,
  redis.call('EXISTS', other_inputs) == 1,
  redis.call('EXISTS', teacher) == 1,
  redis.call('EXISTS', erasing) == 1,
})
