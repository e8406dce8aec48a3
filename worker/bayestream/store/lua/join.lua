-- Makes sure that the input has the workers' consumer group.
--
-- KEYS    input, troubles
-- ARGV    plan
-- plan    group, consumer, makes_stream

local plan = cjson.decode(ARGV[1])
local input, troubles = unpack(KEYS)

if redis.call('EXISTS', input) == 1 then
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', input)) do
    if as_table(group).name == plan.group then return end
  end
end

-- A first write that frees memory lets the next through at maxmemory, where the queue must drain.
redis.call('HDEL', troubles, plan.consumer)
redis.call('XGROUP', 'CREATE', input, plan.group, '0', unpack(plan.makes_stream and {'MKSTREAM'} or {}))
