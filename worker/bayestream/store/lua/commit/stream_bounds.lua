-- Keeps the streams that a commit adds to within their limits of entries, bytes and age.
--
-- Gives   bound_streams

-- A bound that was lowered is reached over several commits.
local MOST_TRIMMED_ENTRIES, MOST_TRIMMED_BYTES = 20000, 8388608

-- The size of a stream is a record in stats, so that a trim need not read what it removes.
--   blocks: {entries, bytes} of the newest entries, oldest first, as many as fit the bound
--   is_full: the entries before those do not fit
--   measure_from: where measure.lua goes on, while older entries have yet to be counted
--   length: as the last commit left it; is_stale: someone else has changed that since
--   trusted: bytes to be added before it is measured again, for a reader that keeps deleting
--   expires: when a caller's own stream does, in milliseconds
local function size_of(stream, length_before)
  local stored = redis.call('HGET', keys.stats, size_field(stream))
  local size = stored and cjson.decode(stored)
  local fresh = {bound = limits.stream_bytes, blocks = {}, trusted = 0, measure_from = length_before > 0 and '+'}
  if not size or size.bound ~= fresh.bound or length_before == 0 then return fresh, stored end
  size.is_stale = size.is_stale or length_before ~= size.length
  local may_be_over = size.is_full or length_before > size.length
  if size.is_stale and may_be_over and size.trusted == 0 then
    fresh.trusted = math.floor(fresh.bound / 2)
    return fresh, stored
  end
  return size, stored
end

local function add_to_size(size, new)
  local newest = size.blocks[#size.blocks]
  if newest and newest[2] < size.bound / limits.blocks then
    newest[1], newest[2] = newest[1] + new.entries, newest[2] + new.bytes
  else
    table.insert(size.blocks, {new.entries, new.bytes})
  end
  size.trusted = math.max(size.trusted - new.bytes, 0)
  if size.measure_from == '+' then size.measure_from = '(' .. new.first end
end

-- Returns the entries and bytes that stay. The newest block always does, as someone may wait for it.
local function fit_to_bound(size)
  local entries, bytes = 0, 0
  for _, block in ipairs(size.blocks) do entries, bytes = entries + block[1], bytes + block[2] end
  while bytes > size.bound and #size.blocks > 1 do
    local oldest = table.remove(size.blocks, 1)
    entries, bytes = entries - oldest[1], bytes - oldest[2]
    size.is_full, size.measure_from = true, false
  end
  return entries, bytes
end

local function count_unread(stream, oldest)
  local unread = 0
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local read = #redis.call('XRANGE', stream, '-', as_table(group)['last-delivered-id'], 'COUNT', oldest)
    unread = math.max(unread, oldest - read)
  end
  return unread
end

-- A caller's stream expires without a word, so each new one sweeps a few places.
local function sweep_sizes(now)
  local sample = redis.call('HRANDFIELD', keys.stats, 4, 'WITHVALUES')
  for index = 1, #sample, 2 do
    local expires = string.find(sample[index], '^size:') and cjson.decode(sample[index + 1]).expires
    if expires and expires < now then redis.call('HDEL', keys.stats, sample[index]) end
  end
end

local function bound_by_age(stream, size, is_new)
  local now = redis.call('TIME')[1] * 1000
  if added[stream] then
    redis.call('XTRIM', stream, 'MINID', string.format('%d', now - limits.reply_ms))
    redis.call('PEXPIRE', stream, limits.reply_ms)
  end
  size.expires = now + limits.reply_ms
  if is_new then sweep_sizes(now) end
end

-- Returns whether more is to be done.
local function bound(stream)
  local length, new = redis.call('XLEN', stream), added[stream]
  if length == 0 then return false end
  local size, stored = size_of(stream, length - (new and new.entries or 0))
  if new then add_to_size(size, new) end
  local entries, bytes = fit_to_bound(size)

  local most, counter = limits.output, nil
  if stream == keys.output then
    counter = 'dropped_predictions'
  elseif stream == keys.dead then
    most, counter = limits.dead, 'dropped_dead_letters'
  elseif stream ~= keys.taught then
    most = limits.replies
    bound_by_age(stream, size, not stored)
    length = redis.call('XLEN', stream)
  end
  if size.is_full then most = math.min(most, entries) end

  -- Counting the unread ones reads them, so a step is bounded by their likely size too.
  local step = entries > 0 and math.ceil(MOST_TRIMMED_BYTES * entries / bytes) or 0
  step = math.max(math.min(step, MOST_TRIMMED_ENTRIES), new and new.entries or 0)
  local excess = math.max(math.min(length - most, step), 0)
  if excess > 0 then
    local unread = counter and count_unread(stream, excess) or 0
    redis.call('XTRIM', stream, 'MAXLEN', length - excess)
    if unread > 0 then redis.call('HINCRBY', keys.stats, counter, unread) end
  end
  size.length = length - excess
  redis.call('HSET', keys.stats, size_field(stream), cjson.encode(size))
  return size.measure_from or size.length > most
end

-- Returns those that have yet to be measured or trimmed further.
local function bound_streams()
  local to_bound, unbounded = {}, {}
  for stream in pairs(added) do to_bound[stream] = true end
  for _, stream in ipairs(plan.bounded_streams or {}) do to_bound[stream] = not wrong_type(stream, 'stream') end
  for stream, is_stream in pairs(to_bound) do
    if is_stream and bound(stream) then unbounded[#unbounded + 1] = stream end
  end
  return unbounded
end
