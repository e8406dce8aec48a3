-- Counts one call to a teacher, if the last hour has had fewer than the budget allows.
--
-- KEYS    teacher:calls, teacher
-- ARGV    plan
-- plan    budget
-- Result  0, or else the milliseconds until there is room

local recent, figures = unpack(KEYS)
local HOUR = 3600000
local now = now_ms()

redis.call('ZREMRANGEBYSCORE', recent, '-inf', string.format('%d', now - HOUR))
local excess = redis.call('ZCARD', recent) - cjson.decode(ARGV[1]).budget
if excess >= 0 then return redis.call('ZRANGE', recent, excess, excess, 'WITHSCORES')[2] + HOUR - now end
redis.call('ZADD', recent, string.format('%d', now), redis.call('HINCRBY', figures, 'calls', 1))
redis.call('PEXPIRE', recent, HOUR)
return 0
