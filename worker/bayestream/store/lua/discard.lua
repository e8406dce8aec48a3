-- Deletes entries of a stream, but for those that another consumer group has yet to finish.
--
-- KEYS    the stream
-- ARGV    plan, then the entries
-- plan    group: our own, which lets go of them
-- Result  those that were left

local stream, own = KEYS[1], cjson.decode(ARGV[1]).group
if redis.call('EXISTS', stream) == 0 then return {} end

local others, left = {}, {}
for _, fields in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
  local group = as_table(fields)
  if group.name ~= own then others[group.name] = group['last-delivered-id'] end
end

for index = 2, #ARGV do
  local entry, is_needed = ARGV[index], false
  for group, last_read in pairs(others) do
    local was_read = #redis.call('XRANGE', stream, entry, last_read, 'COUNT', 1) > 0
    is_needed = is_needed or not was_read or #redis.call('XPENDING', stream, group, entry, entry, 1) > 0
  end
  if is_needed then
    left[#left + 1] = entry
  else
    redis.call('XACK', stream, own, entry)
    redis.call('XDEL', stream, entry)
  end
end
return left
