-- Takes entries from a consumer group, bounded by count and by bytes.
--
-- KEYS    input, stats, head, erased
-- ARGV    plan
-- plan    group, consumer, count, bytes
--         mode: 'new', 'own' (this consumer's pending entries) or 'claim' (others' idle ones)
--         cursor: where 'own' and 'claim' go on from; idle: milliseconds, for 'claim'
--         looks: for 'new', take nothing if there are idle entries to claim first
--         entry_bytes, entry_fields: an entry past either is cut short
-- Result  false if it looked, and found some. Or else
--         {cursor or false at the end, entries as MessagePack, entries lost, ids that were claimed before,
--         and for new entries a `Glimpse`}
--         An entry is {id, fields}, and has its whole size as a third element if it was cut.

local plan = cjson.decode(ARGV[1])
local input, stats, head, erased = unpack(KEYS)
local STEP, MOST_STEPS = 16, 500 -- small steps, since any entry may be huge
local CUT_FIELDS, CUT_BYTES = 100, 4096
local DELIVERIES_OF_A_SUSPECT = 3

if plan.looks and redis.call('XPENDING', input, plan.group, 'IDLE', plan.idle, '-', '+', 1)[1] then
  return false
end

local cursor = plan.cursor
local entries, suspects = {}, {}
local bytes, lost = 0, 0

local function next_entries()
  if plan.mode == 'claim' then
    local reply = redis.call('XAUTOCLAIM', input, plan.group, plan.consumer, plan.idle, cursor, 'COUNT', STEP)
    cursor = reply[1] ~= '0-0' and reply[1]
    lost = lost + #reply[3]
    for _, entry in ipairs(reply[2]) do
      local pending = redis.call('XPENDING', input, plan.group, entry[1], entry[1], 1)
      if pending[1][4] >= DELIVERIES_OF_A_SUSPECT then suspects[#suspects + 1] = entry[1] end
    end
    return reply[2]
  end
  local reply = redis.call('XREADGROUP', 'GROUP', plan.group, plan.consumer, 'COUNT', STEP,
    'STREAMS', input, plan.mode == 'new' and '>' or cursor)
  local found = reply and reply[1][2] or {}
  cursor = #found == STEP and found[STEP][1]
  return found
end

local function cut(fields)
  local kept = {}
  for index = 1, math.min(#fields, 2 * CUT_FIELDS) do kept[index] = string.sub(fields[index], 1, CUT_BYTES) end
  return kept
end

for _ = 1, MOST_STEPS do
  for _, entry in ipairs(next_entries()) do
    local fields = entry[2]
    if fields then
      local size = bytes_in(fields)
      if size > plan.entry_bytes or #fields > 2 * plan.entry_fields then
        entry[2], entry[3] = cut(fields), size
      end
      entries[#entries + 1] = entry
      bytes = bytes + size
    else -- deleted while it was pending
      lost = lost + redis.call('XACK', input, plan.group, entry[1])
    end
  end
  if not cursor or #entries + STEP > plan.count or bytes >= plan.bytes then break end
end

if lost > 0 then
  redis.call('HINCRBY', stats, 'lost', lost)
  redis.call('HINCRBY', stats, 'settled:' .. input, lost) -- or losses.lua would count them again
  redis.call('HSET', stats, 'lost_at', redis.call('TIME')[1])
end

local glimpse = false
if plan.mode == 'new' and entries[1] then
  local stamp = redis.pcall('HGET', head, 'stamp') -- The entries are taken, so nothing may fail.
  local oldest_pending = redis.call('XPENDING', input, plan.group, '-', '+', 1)[1]
  glimpse = {
    type(stamp) == 'string' and stamp,
    redis.call('EXISTS', erased) == 1,
    oldest_pending[1] == entries[1][1],
  }
end
return {cursor, cmsgpack.pack(entries), lost, suspects, glimpse}
