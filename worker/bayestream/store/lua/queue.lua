-- What is waiting on one input, without sending any entry's content.
--
-- KEYS    input
-- ARGV    plan
-- plan    group
-- Result  {entries not yet read, entries pending, id of the oldest pending, id of the oldest unread}

local input, name = KEYS[1], cjson.decode(ARGV[1]).group
if redis.call('TYPE', input).ok ~= 'stream' then return {0, 0, false, false} end

local length, group = redis.call('XLEN', input), {['last-delivered-id'] = '0-0', pending = 0}
for _, fields in ipairs(redis.call('XINFO', 'GROUPS', input)) do
  if fields[2] == name then group = as_table(fields) end
end
local first_unread = redis.call('XRANGE', input, '(' .. group['last-delivered-id'], '+', 'COUNT', 1)[1]
local oldest_pending = group.pending > 0 and redis.call('XPENDING', input, name)[2]
if not first_unread then return {0, group.pending, oldest_pending, false} end

-- Redis does not know the lag after deletions; the length bounds it.
local unread = math.min(group.lag or length - group.pending, length)
return {math.max(unread, 1), group.pending, oldest_pending, first_unread[1]}
