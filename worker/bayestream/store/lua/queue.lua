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
  if fields[2] == name then
    for index = 1, #fields, 2 do group[fields[index]] = fields[index + 1] end
  end
end
local unread = redis.call('XRANGE', input, '(' .. group['last-delivered-id'], '+', 'COUNT', 1)[1]
-- Redis does not know the lag after deletions; the length bounds it.
local backlog = unread and math.min(group.lag or length - group.pending, length) or 0
local oldest = group.pending > 0 and redis.call('XPENDING', input, name)[2]
return {unread and math.max(backlog, 1) or 0, group.pending, oldest, unread and unread[1] or false}
