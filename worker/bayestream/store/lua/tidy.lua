-- A worker's housekeeping: its heartbeat, stale consumers, and trimming what is finished.
--
-- KEYS    input, workers, troubles, attempts, other inputs, head
-- ARGV    plan
-- plan    group, consumer, rate (messages a second), leaving
--         own_input: false for another producer's stream, which is never trimmed
--         silence: milliseconds without a heartbeat after which a worker is gone
--         idle: milliseconds after which a consumer with no worker and no entries is removed
-- Result  the model's stamp

local plan = cjson.decode(ARGV[1])
local input, workers, troubles, attempts, other_inputs, head = unpack(KEYS)
local MOST_TRIMMED = 200000

local consumers = redis.call('XINFO', 'CONSUMERS', input, plan.group)
local now = now_ms()

-- A first write that frees memory lets the later ones through at maxmemory.
redis.call('HDEL', workers, plan.consumer)
redis.call('HDEL', troubles, plan.consumer)
redis.call('HDEL', attempts, plan.consumer)
if not plan.leaving then
  redis.call('HSET', workers, plan.consumer, string.format('%d %s', now, plan.rate))
end
drop_silent(workers, now, plan.silence)
drop_silent(troubles, now, plan.silence)

for _, fields in ipairs(consumers) do
  local consumer = as_table(fields)
  local gone = consumer.idle > plan.idle or consumer.name == plan.consumer
  if gone and consumer.pending == 0 and redis.call('HEXISTS', workers, consumer.name) == 0 then
    redis.call('XGROUP', 'DELCONSUMER', input, plan.group, consumer.name)
  end
end

local stamp = redis.call('HGET', head, 'stamp') or ''
if not plan.own_input then
  redis.call('SADD', other_inputs, input)
  return stamp
end

local first_needed
for _, fields in ipairs(redis.call('XINFO', 'GROUPS', input)) do
  local group = as_table(fields)
  local ms, sequence = string.match(group['last-delivered-id'], '(%d+)-(%d+)')
  local needed = ms .. '-' .. (#sequence < 14 and string.format('%d', sequence + 1) or sequence)
  if group.pending > 0 then needed = redis.call('XPENDING', input, group.name)[2] end
  if not first_needed or before(needed, first_needed) then first_needed = needed end
end
if redis.call('XTRIM', input, 'MINID', '~', first_needed, 'LIMIT', MOST_TRIMMED) < MOST_TRIMMED / 2 then
  redis.call('XTRIM', input, 'MINID', first_needed)
end
return stamp
