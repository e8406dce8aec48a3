-- Marks the suspect entries that a consumer is about to try. A mark that stays was a crash.
--
-- KEYS    attempts
-- ARGV    plan
-- plan    consumer, first, last: the order keys of those entries
-- Result  the other consumers' marks, each as {consumer, first, last, its age in milliseconds}

local plan = cjson.decode(ARGV[1])
local KEPT = 86400000
local now = now_ms()
redis.call('HDEL', KEYS[1], plan.consumer) -- first, so that the HSET runs at maxmemory too
local marks, others = redis.call('HGETALL', KEYS[1]), {}
for index = 1, #marks, 2 do
  local first, last, at = string.match(marks[index + 1], '(%S+) (%S+) (%d+)')
  if at and now - at < KEPT then
    others[#others + 1] = {marks[index], first, last, now - at}
  else
    redis.call('HDEL', KEYS[1], marks[index])
  end
end
redis.call('HSET', KEYS[1], plan.consumer, string.format('%s %s %d', plan.first, plan.last, now))
return others
