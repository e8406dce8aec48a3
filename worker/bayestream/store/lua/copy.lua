-- One step of writing a stream afresh. Redis only marks a deleted entry, whose bytes stay until
-- its neighbours have gone too. The last step gives the copy the stream's groups and its name.
--
-- KEYS    the stream, its copy
-- ARGV    plan
-- plan    cuts: copy only the start of an entry that has more fields than Lua can pass on
-- Result  1 once it is done, 0 if there is more, or else the entry before one that is too wide

local stream, copy = unpack(KEYS)
local STEP, MOST_STEPS, MOST_BYTES = 16, 200, 4194304
local WIDEST, cuts = 7900, cjson.decode(ARGV[1]).cuts

redis.call('PERSIST', copy) -- A first write that needs no memory lets the rest through at maxmemory.

local function as_table(fields)
  local named = {}
  for index = 1, #fields, 2 do named[fields[index]] = fields[index + 1] end
  return named
end

if redis.call('XLEN', stream) == 0 then
  redis.call('UNLINK', copy)
  return 1
end

local newest = redis.call('XREVRANGE', copy, '+', '-', 'COUNT', 1)[1]
local after, bytes, found = newest and newest[1] or '0-0', 0, nil
for _ = 1, MOST_STEPS do
  found = redis.call('XRANGE', stream, '(' .. after, '+', 'COUNT', STEP)
  for _, entry in ipairs(found) do
    if #entry[2] > WIDEST and not cuts then return after end
    redis.call('XADD', copy, entry[1], unpack(entry[2], 1, math.min(#entry[2], WIDEST)))
    after = entry[1]
    for _, value in ipairs(entry[2]) do bytes = bytes + #value end
  end
  if #found < STEP or bytes > MOST_BYTES then break end
end
if #found == STEP then return 0 end

local info = as_table(redis.call('XINFO', 'STREAM', stream))
redis.call('XTRIM', copy, 'MINID', info['first-entry'][1])
if redis.call('XLEN', copy) ~= info.length then -- an entry was deleted after it was copied
  redis.call('UNLINK', copy)
  return 0
end
redis.call('XSETID', copy, info['last-generated-id'], 'ENTRIESADDED', info['entries-added'],
  'MAXDELETEDID', info['max-deleted-entry-id'])
for _, fields in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
  local group = as_table(fields)
  redis.call('XGROUP', 'CREATE', copy, group.name, group['last-delivered-id'], 'ENTRIESREAD', group['entries-read'] or -1)
  for _, held in ipairs(redis.call('XPENDING', stream, group.name, '-', '+', group.pending + 1)) do
    redis.call('XCLAIM', copy, group.name, held[2], 0, held[1], 'IDLE', held[3], 'RETRYCOUNT', held[4], 'FORCE', 'JUSTID')
  end
end
local time_left = redis.call('PTTL', stream)
redis.call('RENAME', copy, stream)
if time_left >= 0 then redis.call('PEXPIRE', stream, time_left) end
return 1
