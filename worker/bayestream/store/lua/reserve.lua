-- Reserves predictions for one reviewer, in place of those that the reviewer had.
--
-- KEYS    reviewers
-- ARGV    plan, then the ids
-- plan    reviewer, milliseconds
-- Result  the ids that other reviewers hold

local plan, key = cjson.decode(ARGV[1]), KEYS[1]
local now = now_ms()
local held, others, is_taken = redis.call('HGETALL', key), {}, {}

for index = 1, #held, 2 do
  local ends, reviewer = string.match(held[index + 1], '(%d+) (.*)')
  if tonumber(ends) > now and reviewer ~= plan.reviewer then
    others[#others + 1], is_taken[held[index]] = held[index], true
  else
    redis.call('HDEL', key, held[index])
  end
end
for index = 2, #ARGV do
  if not is_taken[ARGV[index]] then
    redis.call('HSET', key, ARGV[index], string.format('%d %s', now + plan.milliseconds, plan.reviewer))
  end
end
return others
