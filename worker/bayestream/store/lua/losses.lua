-- Counts the entries that left an input before any worker read them.
--
-- Each entry that was ever added is settled, pending or unread, or else it is lost. A group's own
-- entries-read cannot tell: after a trim it stays behind for good in Redis 7.0, and jumps in Valkey.
-- Where something else may explain a gap, the count starts afresh and nothing is lost.
--
-- KEYS    input, stats, erasing, lease
-- ARGV    plan
-- plan    group
--         outcomes: the counters of finished entries
--         own_input: false for another producer's stream, whose past is not our loss
--         is_behind: too much is unread for it to be counted one by one
--         records: false to change nothing
--         logs: the caller is a worker, which tells of the losses
-- Result  for a worker, the losses that none has told of; otherwise those that this call found

local plan = cjson.decode(ARGV[1])
local input, stats, erasing, lease = unpack(KEYS)
local STEP, MOST_COUNTED, MOST_BYTES = 16, 512, 1048576
local settled_field, checked_field = 'settled:' .. input, 'checked:' .. input

local function counter(name)
  return tonumber(redis.call('HGET', stats, name) or 0)
end

local stream, group = {length = 0, ['entries-added'] = 0, ['max-deleted-entry-id'] = '0-0'}, nil
if redis.call('TYPE', input).ok == 'stream' then
  stream = as_table(redis.call('XINFO', 'STREAM', input))
  for _, fields in ipairs(redis.call('XINFO', 'GROUPS', input)) do
    if fields[2] == plan.group then group = as_table(fields) end
  end
end
local added, pending = stream['entries-added'], group and group.pending or 0
local cursor = group and group['last-delivered-id'] or '0-0'

local function starts_after(id)
  return stream.length == 0 or before(id, stream['first-entry'][1])
end

-- It is nil if that cannot be known cheaply. A later call then finds the same gap.
local function count_unread()
  -- After XGROUP SETID, an entry can be both pending and unread.
  if pending > 0 and before(cursor, redis.call('XPENDING', input, plan.group)[3]) then return nil end
  if starts_after(cursor) then return stream.length end
  if not before(cursor, stream['last-generated-id']) then return 0 end
  if plan.is_behind then return nil end
  local after, count, bytes = cursor, 0, 0
  while count < MOST_COUNTED and bytes < MOST_BYTES do
    local found = redis.call('XRANGE', input, '(' .. after, '+', 'COUNT', STEP)
    count = count + #found
    if #found < STEP then return count end
    after = found[STEP][1]
    for _, entry in ipairs(found) do bytes = bytes + bytes_in(entry[2]) end
  end
end

-- Entries that were finished with no note of their stream. Whenever it moves, `settled` is short.
local function count_unplaced()
  local finished = 0
  for _, count in ipairs(redis.call('HMGET', stats, unpack(plan.outcomes))) do
    finished = finished + tonumber(count or 0)
  end
  return finished - counter('finished')
end

-- The stream as it was at the last check, if that is known, and how many entries are settled.
local function last_check(unplaced)
  local stored = redis.call('HGET', stats, checked_field)
  local checked = stored and cjson.decode(stored)
  local is_new = not checked or (not group and added < checked.added)
  if not is_new then return checked, counter(settled_field) end
  local has_no_past = stream['max-deleted-entry-id'] == '0-0' and (checked or unplaced == 0)
  if plan.own_input and has_no_past then
    return {cursor = '0-0', added = 0, unplaced = unplaced}, checked and 0 or counter(settled_field)
  end
end

local function is_loss(checked, unplaced)
  if not checked or checked.unplaced ~= unplaced then return false end
  if not (group or plan.own_input) then return false end
  local was_moved_by_hand = group and not group['entries-read'] and not starts_after(cursor)
  return starts_after(checked.cursor) and not was_moved_by_hand
end

local function record(settled, unplaced, lost)
  redis.call('HDEL', stats, checked_field) -- A first write that frees memory lets the rest through.
  redis.call('HSET', stats, settled_field, string.format('%d', settled),
    checked_field, cjson.encode({cursor = cursor, added = added, unplaced = unplaced}))
  if lost > 0 then
    redis.call('HINCRBY', stats, 'lost', lost)
    redis.call('HINCRBY', stats, 'lost_unlogged', lost)
    redis.call('HSET', stats, 'lost_at', redis.call('TIME')[1])
  end
end

local function check()
  local unread = count_unread()
  if not unread then return 0 end
  local unplaced = count_unplaced()
  local checked, settled = last_check(unplaced)
  local gap = added - pending - unread - (settled or 0)
  -- An erase settles its entries just before it deletes them.
  if gap < 0 and checked and added >= checked.added and redis.call('EXISTS', erasing, lease) == 2 then
    return 0
  end
  local lost = gap > 0 and is_loss(checked, unplaced) and gap or 0
  if plan.records then record(added - pending - unread, unplaced, lost) end
  return lost
end

-- Or it would leave a key of a model that was dropped.
if plan.own_input and redis.call('EXISTS', input, stats) == 0 then return 0 end
local lost = check()
if not plan.logs then return lost end
local unlogged = counter('lost_unlogged')
if unlogged > 0 then redis.call('HDEL', stats, 'lost_unlogged') end
return unlogged
