-- What is waiting on one input, without sending any entry's content.
--
-- Gives   waiting_on, which returns {entries not yet read, entries pending, milliseconds since the
--         oldest unread one was added, the same for the oldest pending one}

local function waiting_on(input, name, now)
  local length = redis.call('TYPE', input).ok == 'stream' and redis.call('XLEN', input)
  if not length then return {0, 0, 0, 0} end

  local function age(id)
    return math.max(now - tonumber(string.match(id, '%d+')), 0)
  end

  local group = {['last-delivered-id'] = '0-0', pending = 0}
  for _, fields in ipairs(redis.call('XINFO', 'GROUPS', input)) do
    if fields[2] == name then group = as_table(fields) end
  end
  local pending_age = group.pending > 0 and age(redis.call('XPENDING', input, name)[2]) or 0
  local first_unread = length > 0
    and redis.call('XRANGE', input, '(' .. group['last-delivered-id'], '+', 'COUNT', 1)[1]
  if not first_unread then return {0, group.pending, 0, pending_age} end

  -- Redis does not know the lag after deletions; the length bounds it.
  local unread = math.min(group.lag or length - group.pending, length)
  return {math.max(unread, 1), group.pending, age(first_unread[1]), pending_age}
end
