-- Applies one change whole, or not at all. Scripts do not roll back, so every check comes first.
--
-- KEYS    every key that the plan names
-- ARGV    plan, then steps: MessagePack arrays that are short enough for unpack
-- plan    keys: head, lock, lease, journal, stats, input, output, taught, dead, early_labels,
--           answers, answer_order, answer_labels, asks
--         writer: who gives up the lock
--         writes: list of {command, type, key, steps}; absent to only give up the lock
--         parts: by name, those that there are of: entries (ids, ascending), predictions,
--           replies (stream and answer pairs), letters (see `Delivery`), learned (ids),
--           kept (id and answer pairs), asks (those of their ids that are for a teacher),
--           labels (id and label pairs), dropped (ids)
--           Each part, and each write's steps, is the first and last index in ARGV.
--         parent, epoch, lease: what the stamp, the epoch and the lease must still be, if given
--         unfollowed: the writes stay out of the journal
--         frees_memory: run even at maxmemory
--         trims: apply the limits on kept predictions, though none is added
--         bounded_streams: streams to trim, though nothing is added
--         delivery: {stream, group, consumer, held, first, last}
--         grouped_streams, group: streams to take this consumer group from
--         limits: output, replies, reply_ms, dead, stream_bytes, blocks, answers, answer_bytes
-- Result  'conflict', 'lost lease' or 'not owner' (an entry was claimed or done). After a success,
--         the list of streams that have yet to be measured or trimmed further.

local plan = cjson.decode(ARGV[1])
local keys, delivery, limits, parts = plan.keys, plan.delivery, plan.limits, plan.parts
local MOST_TRIMMED = 20000 -- a bound that was lowered is reached over several commits
local MOST_TRIMMED_BYTES = 8388608
local MOST_LISTED = 2000 -- bytes: the ids of about a hundred letters that await one message

local function unlock(verdict)
  if plan.writer and redis.call('GET', keys.lock) == plan.writer then redis.call('DEL', keys.lock) end
  return verdict
end

local checked = {} -- steps that a check has decoded
local function peek(index)
  checked[index] = cmsgpack.unpack(ARGV[index])
  return checked[index]
end

local function in_steps(steps, action)
  if not steps then return end
  for index = steps[1], steps[2] do action(checked[index] or cmsgpack.unpack(ARGV[index])) end
end

local function owns_every_entry()
  local pending = redis.call('XPENDING', delivery.stream, delivery.group,
    delivery.first, delivery.last, delivery.held, delivery.consumer)
  local index = 1
  for step = parts.entries[1], parts.entries[2] do
    for _, id in ipairs(peek(step)) do
      while pending[index] and pending[index][1] ~= id do index = index + 1 end
    end
  end
  return pending[index] ~= nil
end

local function wrong_type(key, wanted)
  local found = redis.call('TYPE', key).ok
  if wanted and found ~= wanted and found ~= 'none' then
    return 'WRONGTYPE ' .. key .. ' is a ' .. found .. ', not a ' .. wanted .. ': rename or delete it'
  end
end

local function forbidden(command, ...)
  if redis.acl_check_cmd and not redis.acl_check_cmd(command, ...) then
    return 'NOPERM this user may not run ' .. command
  end
end

local function first_obstacle(is_followed, has_early_labels)
  local problem
  for _, write in ipairs(plan.writes) do
    local values = write.steps[1] <= write.steps[2] and peek(write.steps[1]) or {}
    problem = problem or wrong_type(write.key, write.type)
      or forbidden(write.command, write.key, unpack(values, 1, math.min(#values, 3)))
    if write.command == 'XADD' then
      problem = problem or wrong_type(keys.stats, 'hash') or forbidden('XTRIM', write.key, 'MAXLEN', 1)
    end
    if write.command == 'RENAME' and redis.call('EXISTS', write.key) == 0 then
      problem = problem or 'ERR ' .. write.key .. ' was deleted meanwhile, so nothing was changed'
    end
  end
  if is_followed then
    problem = problem or wrong_type(keys.journal, 'list') or forbidden('RPUSH', keys.journal, '')
  end
  if delivery then
    problem = problem or wrong_type(keys.output, 'stream') or wrong_type(keys.dead, 'stream')
      or forbidden('XADD', keys.output, '*', '', '')
  end
  if parts.replies then problem = problem or forbidden('HRANDFIELD', keys.stats) end
  if has_early_labels or parts.letters then
    problem = problem or wrong_type(keys.early_labels, 'hash') or wrong_type(keys.dead, 'stream')
      or wrong_type(keys.input, 'stream') or forbidden('XADD', keys.input, '*', '', '')
      or forbidden('XDEL', keys.dead, '') or forbidden('HRANDFIELD', keys.early_labels)
  end
  if parts.kept or parts.labels or parts.dropped then
    problem = problem or wrong_type(keys.stats, 'hash') or wrong_type(keys.answers, 'hash')
      or wrong_type(keys.answer_labels, 'hash') or wrong_type(keys.answer_order, 'zset')
      or wrong_type(keys.asks, 'zset') or forbidden('ZADD', keys.answer_order, '', '')
  end
  return problem
end

if not plan.writes then return unlock({}) end
if delivery and not owns_every_entry() then return unlock('not owner') end
local lease = redis.call('GET', keys.lease) or ''
if plan.lease and lease ~= plan.lease then return unlock('lost lease') end
local stamps = redis.call('HMGET', keys.head, 'stamp', 'epoch')
if plan.parent and plan.parent ~= (stamps[1] or '') or plan.epoch and plan.epoch ~= (stamps[2] or '') then
  return unlock('conflict')
end
local writes_model = plan.parent and not plan.unfollowed
local is_followed = writes_model and string.sub(lease, 1, 9) == 'following'
local has_early_labels = redis.call('EXISTS', keys.early_labels) == 1
local problem = first_obstacle(is_followed, has_early_labels)
if problem then return unlock(redis.error_reply(problem)) end

-- At maxmemory Redis judges a script by its first write. A backlog must still drain.
if delivery then
  local finished = 0
  in_steps(parts.entries, function(ids)
    finished = finished + redis.call('XACK', delivery.stream, delivery.group, unpack(ids))
  end)
  redis.call('HINCRBY', keys.stats, 'finished', finished) -- Both are for losses.lua.
  redis.call('HINCRBY', keys.stats, 'settled:' .. delivery.stream, finished)
elseif plan.frees_memory then
  redis.call('PEXPIRE', keys.lock, 1, 'NX') -- It changes nothing, since a lock has its expiry.
end

for _, stream in ipairs(plan.grouped_streams or {}) do redis.pcall('XGROUP', 'DESTROY', stream, plan.group) end

local added = {} -- by stream: how many entries and bytes, and the first id
local function note_added(stream, id, bytes)
  local new = added[stream] or {entries = 0, bytes = 0, first = id}
  new.entries, new.bytes, added[stream] = new.entries + 1, new.bytes + bytes, new
end

local function add_answer(stream, data)
  note_added(stream, redis.call('XADD', stream, '*', 'data', data), #'data' + #data)
end

local function add_entry(stream, fields)
  local id, bytes = redis.call('XADD', stream, '*', unpack(fields)), 0
  for _, value in ipairs(fields) do bytes = bytes + #value end
  note_added(stream, id, bytes)
  return id
end

for _, write in ipairs(plan.writes) do
  if write.steps[1] > write.steps[2] then redis.call(write.command, write.key) end
  in_steps(write.steps, function(values)
    if write.command == 'XADD' then return add_entry(write.key, {unpack(values, 2)}) end
    redis.call(write.command, write.key, unpack(values))
  end)
  if is_followed and (write.type == 'hash' or not write.type) then
    local title = write.command .. ' ' .. write.key
    if write.steps[1] > write.steps[2] then redis.call('RPUSH', keys.journal, title, '') end
    for index = write.steps[1], write.steps[2] do redis.call('RPUSH', keys.journal, title, ARGV[index]) end
  end
end
if writes_model and not is_followed then redis.call('DEL', keys.journal) end -- of a follower that died

in_steps(parts.predictions, function(predictions)
  for index = 1, #predictions do add_answer(keys.output, predictions[index]) end
end)

if parts.replies then
  local streams = {} -- whether each can be written to
  in_steps(parts.replies, function(replies)
    for index = 1, #replies, 2 do
      local stream = replies[index]
      if streams[stream] == nil then streams[stream] = not wrong_type(stream, 'stream') end
      add_answer(streams[stream] and stream or keys.output, replies[index + 1])
    end
  end)
end

-- A label that came before its message waits in dead, and goes back to the input when that arrives.
local function letters_in(listed)
  local found = {}
  for letter in string.gmatch(listed or '', '%S+') do
    found[#found + 1] = redis.call('XRANGE', keys.dead, letter, letter)[1]
  end
  return found
end

local function take_up(id, listed)
  for _, letter in ipairs(letters_in(listed)) do
    local fields = letter[2]
    fields[#fields + 1], fields[#fields + 2] = 'bayestream.letter', letter[1]
    redis.call('XADD', keys.input, '*', unpack(fields))
    redis.call('XDEL', keys.dead, letter[1])
  end
  redis.call('HDEL', keys.early_labels, id)
end

local function await(id, letter, is_first_refusal)
  -- Letters are trimmed or deleted without a word, so each new one sweeps a few places.
  local sample = redis.call('HRANDFIELD', keys.early_labels, 3, 'WITHVALUES')
  for index = 1, #sample, 2 do
    if #letters_in(string.match(sample[index + 1], '^%S+')) == 0 then
      redis.call('HDEL', keys.early_labels, sample[index])
    end
  end
  local listed = letter .. ' ' .. (redis.call('HGET', keys.early_labels, id) or '')
  -- Predictions take no lock, so its message may have come since the label was judged.
  if is_first_refusal and redis.call('HEXISTS', keys.answers, id) == 1 then return take_up(id, listed) end
  redis.call('HSET', keys.early_labels, id, string.match(string.sub(listed, 1, MOST_LISTED), '.* '))
  has_early_labels = true
end

in_steps(parts.letters, function(letters)
  for _, each in ipairs(letters) do
    local letter = add_entry(keys.dead, each[1])
    if each[2] ~= '' then await(each[2], letter, each[3]) end
  end
end)

local function arrive(values, stride)
  local ids = {}
  for index = 1, #values, stride do ids[#ids + 1] = values[index] end
  for index, listed in ipairs(redis.call('HMGET', keys.early_labels, unpack(ids))) do
    if listed then take_up(ids[index], listed) end
  end
end

if has_early_labels then
  in_steps(parts.learned, function(ids) arrive(ids, 1) end)
  in_steps(parts.kept, function(kept) arrive(kept, 2) end)
end

local function size_field(stream)
  return 'size:' .. redis.sha1hex(stream) -- A caller's name may be personal, and must not outlive an erase.
end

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
    for index = 1, #group, 2 do
      if group[index] == 'last-delivered-id' then
        local read = #redis.call('XRANGE', stream, '-', group[index + 1], 'COUNT', oldest)
        unread = math.max(unread, oldest - read)
      end
    end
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
  step = math.max(math.min(step, MOST_TRIMMED), new and new.entries or 0)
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

local to_bound, unbounded = {}, {}
for stream in pairs(added) do to_bound[stream] = true end
for _, stream in ipairs(plan.bounded_streams or {}) do to_bound[stream] = not wrong_type(stream, 'stream') end
for stream, is_stream in pairs(to_bound) do
  if is_stream and bound(stream) then unbounded[#unbounded + 1] = stream end
end

if parts.kept or parts.dropped or plan.trims then
  local bytes = tonumber(redis.call('HGET', keys.stats, 'answer_bytes') or 0)
  local function release(ids)
    for _, old in ipairs(redis.call('HMGET', keys.answers, unpack(ids))) do bytes = bytes - #(old or '') end
    redis.call('HDEL', keys.answer_labels, unpack(ids))
    return redis.call('ZREM', keys.asks, unpack(ids))
  end
  local function drop(ids)
    local asks = release(ids)
    redis.call('HDEL', keys.answers, unpack(ids))
    redis.call('ZREM', keys.answer_order, unpack(ids))
    return asks
  end
  local is_ask = {}
  in_steps(parts.asks, function(ids)
    for _, id in ipairs(ids) do is_ask[id] = true end
  end)
  in_steps(parts.kept, function(kept)
    local number = redis.call('HINCRBY', keys.stats, 'answer_number', #kept / 2) - #kept / 2
    local ids, order, asks = {}, {}, {}
    for index = 1, #kept, 2 do
      number = number + 1
      ids[#ids + 1] = kept[index]
      order[index], order[index + 1] = string.format('%d', number), kept[index]
      if is_ask[kept[index]] then asks[#asks + 1], asks[#asks + 2] = order[index], kept[index] end
      bytes = bytes + #kept[index + 1]
    end
    release(ids)
    redis.call('HSET', keys.answers, unpack(kept))
    redis.call('ZADD', keys.answer_order, unpack(order))
    if #asks > 0 then redis.call('ZADD', keys.asks, unpack(asks)) end
  end)
  in_steps(parts.dropped, drop)

  local count = redis.call('ZCARD', keys.answer_order)
  local floor = math.max(count - MOST_TRIMMED, 0)
  while count > floor and (count > limits.answers or bytes > limits.answer_bytes) do
    local oldest = math.max(math.min(count - limits.answers, 32), 1)
    local asks = drop(redis.call('ZRANGE', keys.answer_order, 0, oldest - 1))
    if asks > 0 then redis.call('HINCRBY', keys.stats, 'expired_asks', asks) end
    count = count - oldest
  end
  redis.call('HSET', keys.stats, 'answer_bytes', string.format('%d', bytes))
end

in_steps(parts.labels, function(labels)
  for index = 1, #labels, 2 do
    if labels[index + 1] == '' then
      redis.call('HDEL', keys.answer_labels, labels[index])
    elseif redis.call('HEXISTS', keys.answers, labels[index]) == 1 then
      redis.call('HSET', keys.answer_labels, labels[index], labels[index + 1])
    end
  end
end)

return unlock(unbounded)
