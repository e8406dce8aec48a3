-- One step of finding the size of a stream whose entries a commit has not counted itself.
-- It goes back from the newest entry, and only as far as the bound.
--
-- KEYS    the stream, stats
-- ARGV    plan
-- plan    blocks: how many make up the bound
-- Result  nothing. commit/stream_bounds.lua says what the record holds.

local stream, stats = unpack(KEYS)
local STEP, MOST_ENTRIES, MOST_BYTES = 8, 5000, 8388608 -- small steps, since any entry may be huge
local field = size_field(stream)

local stored = redis.call('HGET', stats, field)
local size = stored and cjson.decode(stored)
if not (size and size.measure_from) then return end

local block_bytes = size.bound / cjson.decode(ARGV[1]).blocks
local total, entries, bytes = 0, 0, 0
for _, block in ipairs(size.blocks) do total = total + block[2] end

local function add_older(entry)
  local entry_bytes = bytes_in(entry[2])
  if total + entry_bytes > size.bound and #size.blocks > 0 then
    size.is_full = true
    return
  end
  if #size.blocks == 0 or size.blocks[1][2] >= block_bytes then table.insert(size.blocks, 1, {0, 0}) end
  local block = size.blocks[1]
  block[1], block[2] = block[1] + 1, block[2] + entry_bytes
  total, entries, bytes = total + entry_bytes, entries + 1, bytes + entry_bytes
end

while size.measure_from and entries < MOST_ENTRIES and bytes < MOST_BYTES do
  local found = redis.call('XREVRANGE', stream, size.measure_from, '-', 'COUNT', STEP)
  for _, entry in ipairs(found) do
    if not size.is_full then add_older(entry) end
  end
  size.measure_from = #found == STEP and not size.is_full and '(' .. found[STEP][1]
end

redis.call('HDEL', stats, field) -- A first write that frees memory lets the next through at maxmemory.
redis.call('HSET', stats, field, cjson.encode(size))
