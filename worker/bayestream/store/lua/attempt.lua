-- Marks the entry that a consumer is about to try alone. A mark that stays was a crash.
--
-- KEYS    attempts
-- ARGV    plan
-- plan    consumer, entry
--         longest: milliseconds for which a consumer may still be at work on its entry
-- Result  {the other consumers that crashed on this entry, how many more have marked it}

local plan = cjson.decode(ARGV[1])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('HDEL', KEYS[1], plan.consumer) -- first, so that the HSET runs at maxmemory too
local marks, crashed, trying = redis.call('HGETALL', KEYS[1]), {}, 0
for index = 1, #marks, 2 do
  local entry, at = string.match(marks[index + 1], '(%S+) ?(%d*)')
  if entry == plan.entry and now - (tonumber(at) or 0) > plan.longest then
    crashed[#crashed + 1] = marks[index]
  elseif entry == plan.entry then
    trying = trying + 1
  end
end
redis.call('HSET', KEYS[1], plan.consumer, string.format('%s %d', plan.entry, now))
return {crashed, trying}
