-- What several scripts need. connection/scripts.py puts it before each of them.

-- From a reply that alternates names and values.
local function as_table(fields)
  local named = {}
  for index = 1, #fields, 2 do named[fields[index]] = fields[index + 1] end
  return named
end

-- Compares entry ids as text, since their numbers may be too large for Lua.
local function before(id, other)
  local ms, sequence = string.match(id, '(%d+)-(%d+)')
  local other_ms, other_sequence = string.match(other, '(%d+)-(%d+)')
  if ms == other_ms then ms, other_ms = sequence, other_sequence end
  return #ms < #other_ms or (#ms == #other_ms and ms < other_ms)
end

local function bytes_in(fields)
  local bytes = 0
  for index = 1, #fields do bytes = bytes + #fields[index] end
  return bytes
end

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Where stats has a stream's size. A caller's name may be personal, and must not outlive an erase.
local function size_field(stream)
  return 'size:' .. redis.sha1hex(stream)
end
