-- One step of writing a stream afresh. Redis only marks a deleted entry, whose bytes stay until
-- its neighbours have gone too. The last step gives the copy the stream's groups and its name.
--
-- XSETID gives the copy the stream's counters. Where a server lacks it, blank entries that are
-- added and removed do that. The counts of entries added and read may then both be lower, but each
-- group is as far behind as it was.
--
-- At maxmemory the copy overshoots the limit by the stream's size, since an erase must still work.
--
-- KEYS    the stream, its copy
-- ARGV    plan
-- plan    cuts: copy only the start of an entry that has more fields than Lua can pass on
--         expires: it is a caller's own stream, which need not stay once it is empty
-- Result  1 once it is done, 0 if there is more, or else the entry before one that is too wide

local stream, copy = unpack(KEYS)
local plan = cjson.decode(ARGV[1])
local STEP, MOST_STEPS, MOST_BYTES, WIDEST = 16, 200, 4194304, 7900
local BLANKS_A_STEP, MOST_BLANKS = 5000, 1000000
local HIGHEST_ID = '18446744073709551615-18446744073709551615'

redis.call('PERSIST', copy) -- A first write that needs no memory lets the rest through at maxmemory.
if redis.call('EXISTS', stream) == 0 then
  redis.call('UNLINK', copy)
  return 1
end

local function info_of(key)
  if redis.call('EXISTS', key) == 0 then return {['entries-added'] = 0, ['last-generated-id'] = '0-0'} end
  return as_table(redis.call('XINFO', 'STREAM', key))
end

local info, groups = info_of(stream), {}
for index, fields in ipairs(redis.call('XINFO', 'GROUPS', stream)) do groups[index] = as_table(fields) end

if info.length == 0 then
  redis.call('UNLINK', copy)
  redis.call('XTRIM', stream, 'MINID', HIGHEST_ID) -- A trim can leave a block of only deleted entries.
  if plan.expires and #groups == 0 then redis.call('UNLINK', stream) end -- Its name may be personal.
  return 1
end

local first_id, last_deleted = info['first-entry'][1], info['max-deleted-entry-id']
local has_xsetid = not redis.pcall('XSETID', stream, info['last-generated-id']).err -- It changes nothing.

-- A group can be behind by more entries than are left, and the copy must have added that many.
local function blanks_needed()
  if string.match(first_id, '^0%-') then return 0 end -- There is no room before it.
  local furthest_behind = 0
  for _, group in ipairs(groups) do
    if group['entries-read'] or group['last-delivered-id'] == '0-0' then
      furthest_behind = math.max(furthest_behind, info['entries-added'] - (group['entries-read'] or 0))
    end
  end
  local to_be_added = info.length + (last_deleted == '0-0' and 0 or 1)
  return math.min(furthest_behind - to_be_added, MOST_BLANKS) - info_of(copy)['entries-added']
end

local function add_and_delete(id)
  if before(info_of(copy)['last-generated-id'], id) then
    redis.call('XADD', copy, id, '', '')
    redis.call('XDEL', copy, id)
  end
end

-- By the last deleted id, Redis knows when it must work out a group's lag anew.
local lacks_deletion = not has_xsetid
local function note_deletion_before(id)
  if lacks_deletion and before(last_deleted, id) then
    add_and_delete(last_deleted)
    lacks_deletion = false
  end
end

local function finish()
  redis.call('XTRIM', copy, 'MINID', first_id)
  if redis.call('XLEN', copy) ~= info.length then -- an entry was deleted after it was copied
    redis.call('UNLINK', copy)
    return 0
  end
  if has_xsetid then
    redis.call('XSETID', copy, info['last-generated-id'], 'ENTRIESADDED', info['entries-added'],
      'MAXDELETEDID', last_deleted)
  else
    add_and_delete(info['last-generated-id'])
  end
  local shortfall = info['entries-added'] - info_of(copy)['entries-added']
  for _, group in ipairs(groups) do
    local read = group['entries-read'] and math.max(group['entries-read'] - shortfall, 0) or -1
    redis.call('XGROUP', 'CREATE', copy, group.name, group['last-delivered-id'], 'ENTRIESREAD', read)
    for _, held in ipairs(redis.call('XPENDING', stream, group.name, '-', '+', group.pending + 1)) do
      redis.call('XCLAIM', copy, group.name, held[2], 0, held[1], 'IDLE', held[3], 'RETRYCOUNT', held[4], 'FORCE', 'JUSTID')
    end
  end
  local time_left = redis.call('PTTL', stream)
  redis.call('RENAME', copy, stream)
  if time_left >= 0 then redis.call('PEXPIRE', stream, time_left) end
  return 1
end

if not has_xsetid and string.match(info_of(copy)['last-generated-id'], '^0%-') then
  local blanks = blanks_needed()
  for _ = 1, math.min(blanks, BLANKS_A_STEP) do redis.call('XADD', copy, 'MAXLEN', 0, '0-*', '', '') end
  if blanks > BLANKS_A_STEP then return 0 end
end

local newest = redis.call('XREVRANGE', copy, '+', '-', 'COUNT', 1)[1]
local after, bytes = newest and newest[1] or '0-0', 0
for _ = 1, MOST_STEPS do
  local found = redis.call('XRANGE', stream, '(' .. after, '+', 'COUNT', STEP)
  for _, entry in ipairs(found) do
    note_deletion_before(entry[1])
    if #entry[2] > WIDEST and not plan.cuts then return after end
    redis.call('XADD', copy, entry[1], unpack(entry[2], 1, math.min(#entry[2], WIDEST)))
    after = entry[1]
    bytes = bytes + bytes_in(entry[2])
  end
  if #found < STEP then return finish() end
  if bytes > MOST_BYTES then break end
end
return 0
