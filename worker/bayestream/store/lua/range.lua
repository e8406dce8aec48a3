-- A page of a stream's entries, bounded by bytes, with their fields as they were sent.
--
-- KEYS    the stream
-- ARGV    plan
-- plan    after: the entry before the page, if any; backwards: newest first; bytes
--         last: where to stop, or else the entry that is last now
-- Result  {where it stops, entries as MessagePack}

local plan = cjson.decode(ARGV[1])
local STEP, MOST = 8, 2000 -- small steps, since any entry may be huge
local command, start, last = 'XRANGE', '-', plan.last
if plan.backwards then command, start, last = 'XREVRANGE', '+', '0-1' end
local newest = not last and redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
local after, entries, bytes = plan.after, {}, 0
last = last or newest and newest[1] or '0-1'

repeat
  local from = after and '(' .. after or start
  local found = after == last and {} or redis.call(command, KEYS[1], from, last, 'COUNT', STEP)
  for _, entry in ipairs(found) do
    entries[#entries + 1], after = entry, entry[1]
    bytes = bytes + bytes_in(entry[2])
  end
until #found < STEP or #entries >= MOST or bytes >= plan.bytes
return {last, cmsgpack.pack(entries)}
