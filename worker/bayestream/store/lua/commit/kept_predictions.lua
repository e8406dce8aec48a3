-- The predictions that are kept for a later label, within their limits of number and bytes.
--
-- Gives   update_kept_predictions, label_kept_predictions

local MOST_DROPPED = 20000 -- A limit that was lowered is reached over several commits.
local kept_bytes -- of all of them, while they are being updated

-- For ids whose predictions go, or are replaced. Returns how many were still for a teacher.
local function release(ids)
  for _, old in ipairs(redis.call('HMGET', keys.answers, unpack(ids))) do
    kept_bytes = kept_bytes - #(old or '')
  end
  redis.call('HDEL', keys.answer_labels, unpack(ids))
  return redis.call('ZREM', keys.asks, unpack(ids))
end

local function drop(ids)
  local asks = release(ids)
  redis.call('HDEL', keys.answers, unpack(ids))
  redis.call('ZREM', keys.answer_order, unpack(ids))
  return asks
end

local function keep(kept, is_ask)
  local number = redis.call('HINCRBY', keys.stats, 'answer_number', #kept / 2) - #kept / 2
  local ids, order, asks = {}, {}, {}
  for index = 1, #kept, 2 do
    number = number + 1
    ids[#ids + 1] = kept[index]
    order[index], order[index + 1] = string.format('%d', number), kept[index]
    kept[index + 1] = kept[index + 1] .. order[index] .. ']'
    if is_ask[kept[index]] then asks[#asks + 1], asks[#asks + 2] = order[index], kept[index] end
    kept_bytes = kept_bytes + #kept[index + 1]
  end
  release(ids)
  redis.call('HSET', keys.answers, unpack(kept))
  redis.call('ZADD', keys.answer_order, unpack(order))
  if #asks > 0 then redis.call('ZADD', keys.asks, unpack(asks)) end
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

local function log_answers()
  local log = (redis.call('HGET', keys.stats, 'answer_log') or '') .. plan.marks
  redis.call('HSET', keys.stats, 'answer_log', string.sub(log, -limits.answer_log))
end

local function update_kept_predictions()
  kept_bytes = tonumber(redis.call('HGET', keys.stats, 'answer_bytes') or 0)
  local is_ask = {}
  in_steps(parts.asks, function(ids)
    for _, id in ipairs(ids) do is_ask[id] = true end
  end)
  in_steps(parts.kept, function(kept) keep(kept, is_ask) end)
  if plan.marks then log_answers() end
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
