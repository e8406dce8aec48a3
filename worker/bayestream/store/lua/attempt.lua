-- Marks the entry that a consumer is about to try alone. A mark that stays was a crash.
--
-- KEYS    attempts
-- ARGV    plan
-- plan    consumer, entry
-- Result  the other consumers that have marked this entry

local plan = cjson.decode(ARGV[1])
redis.call('HDEL', KEYS[1], plan.consumer) -- first, so that the HSET runs at maxmemory too
local marks, crashed = redis.call('HGETALL', KEYS[1]), {}
for index = 1, #marks, 2 do
  if marks[index + 1] == plan.entry then crashed[#crashed + 1] = marks[index] end
end
redis.call('HSET', KEYS[1], plan.consumer, plan.entry)
return crashed
