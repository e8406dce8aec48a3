-- The predictions that are kept for a later label, within their limits of number and bytes.
--
-- Gives   update_kept_predictions, label_kept_predictions

local MOST_DROPPED = 20000 -- A limit that was lowered is reached over several commits.
local OPENING = 64 -- bytes of a record. A producer may use an id again, for another text.
local kept_bytes -- of all of them, while they are being updated

-- For ids whose predictions go, or are replaced. Returns how many were still for a teacher, and
-- their records.
local function release(ids)
  local records = redis.call('HMGET', keys.answers, unpack(ids))
  for _, old in ipairs(records) do
    kept_bytes = kept_bytes - #(old or '')
  end
  redis.call('HDEL', keys.answer_labels, unpack(ids))
  return redis.call('ZREM', keys.asks, unpack(ids)), records
end

local function drop(ids)
  local asks = release(ids)
  redis.call('HDEL', keys.answers, unpack(ids))
  redis.call('ZREM', keys.answer_order, unpack(ids))
  return asks
end

local function opening(record)
  return string.match(string.sub(record, 1, OPENING), '^%[%["[^"]*')
end

-- A message that is asked about again keeps its number, so that it counts once in the traffic.
local function earlier_number(record, old)
  return old and opening(old) == opening(record) and string.match(string.sub(old, -20), ',([1-9]%d*)%]$')
end

-- `log` has the latest answer's number, the marks of the new ones, and how many were looked at.
local function numbered(record, old, log)
  log.seen = log.seen + 1
  local number = earlier_number(record, old)
  if not number then
    log.number = log.number + 1
    log.marks[#log.marks + 1] = string.sub(plan.marks, log.seen, log.seen)
    number = string.format('%d', log.number)
  end
  return record .. number .. ']'
end

local function keep(kept, is_ask, log)
  local number = redis.call('HINCRBY', keys.stats, 'answer_number', #kept / 2) - #kept / 2
  local ids, order, asks = {}, {}, {}
  for index = 1, #kept, 2 do
    number = number + 1
    ids[#ids + 1] = kept[index]
    order[index], order[index + 1] = string.format('%d', number), kept[index]
    if is_ask[kept[index]] then asks[#asks + 1], asks[#asks + 2] = order[index], kept[index] end
  end
  local _, replaced = release(ids)
  for place = 1, #ids do
    kept[2 * place] = numbered(kept[2 * place], replaced[place], log)
    kept_bytes = kept_bytes + #kept[2 * place]
  end
  redis.call('HSET', keys.answers, unpack(kept))
  redis.call('ZADD', keys.answer_order, unpack(order))
  if #asks > 0 then redis.call('ZADD', keys.asks, unpack(asks)) end
end

local function keep_all(is_ask)
  local stored = redis.call('HMGET', keys.stats, 'answer_count', 'answer_log')
  local log = {number = tonumber(stored[1] or 0), marks = {stored[2] or ''}, seen = 0}
  in_steps(parts.kept, function(kept) keep(kept, is_ask, log) end)
  local latest = string.sub(table.concat(log.marks), -limits.answer_log)
  redis.call('HSET', keys.stats, 'answer_count', string.format('%d', log.number), 'answer_log', latest)
end

local function drop_oldest()
  local count = redis.call('ZCARD', keys.answer_order)
  local floor = math.max(count - MOST_DROPPED, 0)
  while count > floor and (count > limits.answers or kept_bytes > limits.answer_bytes) do
    local oldest = math.max(math.min(count - limits.answers, 32), 1)
    local asks = drop(redis.call('ZRANGE', keys.answer_order, 0, oldest - 1))
    if asks > 0 then redis.call('HINCRBY', keys.stats, 'expired_asks', asks) end
    count = count - oldest
  end
end

local function update_kept_predictions()
  kept_bytes = tonumber(redis.call('HGET', keys.stats, 'answer_bytes') or 0)
  local is_ask = {}
  in_steps(parts.asks, function(ids)
    for _, id in ipairs(ids) do is_ask[id] = true end
  end)
  if parts.kept then keep_all(is_ask) end
  in_steps(parts.dropped, drop)
  drop_oldest()
  redis.call('HSET', keys.stats, 'answer_bytes', string.format('%d', kept_bytes))
end

local function label_kept_predictions()
  in_steps(parts.labels, function(labels)
    for index = 1, #labels, 2 do
      local id, label = labels[index], labels[index + 1]
      if label == '' then
        redis.call('HDEL', keys.answer_labels, id)
      elseif redis.call('HEXISTS', keys.answers, id) == 1 then
        redis.call('HSET', keys.answer_labels, id, label)
      end
    end
  end)
end
