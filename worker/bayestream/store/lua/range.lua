-- A page of a stream's entries, bounded by bytes, with their fields as they were sent.
--
-- KEYS    the stream
-- ARGV    plan
-- plan    after: the entry before the page; last: where to stop, or else the newest; bytes
-- Result  {where it stops, entries as MessagePack}

local plan = cjson.decode(ARGV[1])
local STEP, MOST = 8, 2000 -- small steps, since any entry may be huge
local newest = not plan.last and redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
local last, after, entries, bytes = plan.last or newest and newest[1] or '0-1', plan.after, {}, 0

repeat
  local found = after == last and {} or redis.call('XRANGE', KEYS[1], '(' .. after, last, 'COUNT', STEP)
  for _, entry in ipairs(found) do
    entries[#entries + 1], after = entry, entry[1]
    for _, value in ipairs(entry[2]) do bytes = bytes + #value end
  end
until #found < STEP or #entries >= MOST or bytes >= plan.bytes
return {last, cmsgpack.pack(entries)}
