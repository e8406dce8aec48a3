-- Applies one batch whole, or not at all. Scripts do not roll back, so every check comes first.
--
-- KEYS    every key that the plan names
-- ARGV    plan, then steps: MessagePack arrays that are short enough for unpack
-- plan    keys: head, turn, log, stats, output, dead, answers, answer_order
--         writer: whose turn to end
--         steps: how many each part has; absent to only end the turn. The parts, in order:
--           entries (ids, ascending), writes (their arguments), log (an entry), predictions,
--           kept (id and answer pairs), unkept (ids)
--         parent: the stamp that the model must still have; absent if the batch only predicts
--         frees_memory: run even at maxmemory
--         delivery: {stream, group, consumer, held, entries: the first and last id}
--         writes: list of {command, key, steps, type}
--         limits: output, dead, answers, answer_bytes
-- Result  'ok', 'conflict' (the model has changed) or 'not owner' (an entry was claimed or done)

local plan = cjson.decode(ARGV[1])
local keys, delivery, limits, steps = plan.keys, plan.delivery, plan.limits, plan.steps
local LOG_ENTRIES, LOG_BYTES = 256, 1048576
local MOST_TRIMMED = 20000 -- a bound that was lowered is reached over several commits

local function end_turn()
  if plan.writer and redis.call('GET', keys.turn) == plan.writer then redis.call('DEL', keys.turn) end
end

local checked = {} -- steps that a check has decoded
local function peek(index)
  checked[index] = cmsgpack.unpack(ARGV[index])
  return checked[index]
end

local function owns_every_entry()
  local pending = redis.call('XPENDING', delivery.stream, delivery.group,
    delivery.entries[1], delivery.entries[2], delivery.held, delivery.consumer)
  local index = 1
  for step = 2, steps.entries + 1 do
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

local function first_obstacle()
  local problem, first = nil, 2 + steps.entries
  for _, write in ipairs(plan.writes) do
    local values = write.steps > 0 and peek(first) or {}
    problem = problem or wrong_type(write.key, write.type)
      or forbidden(write.command, write.key, unpack(values, 1, math.min(#values, 3)))
    first = first + write.steps
  end
  if steps.log > 0 then
    problem = problem or wrong_type(keys.log, 'list') or forbidden('HINCRBY', keys.head, '', '')
      or forbidden('RPUSH', keys.log, '') or forbidden('LPOP', keys.log)
  end
  if delivery then
    problem = problem or wrong_type(keys.output, 'stream') or wrong_type(keys.dead, 'stream')
      or forbidden('XADD', keys.output, '*', '', '')
  end
  if steps.kept + steps.unkept > 0 then
    problem = problem or wrong_type(keys.stats, 'hash') or wrong_type(keys.answers, 'hash')
      or wrong_type(keys.answer_order, 'zset') or forbidden('ZADD', keys.answer_order, '', '')
  end
  return problem
end

if not steps then
  end_turn()
  return 'ok'
end
if delivery and not owns_every_entry() then
  end_turn()
  return 'not owner'
end
if plan.parent and (redis.call('HGET', keys.head, 'stamp') or '') ~= plan.parent then
  end_turn()
  return 'conflict'
end
local problem = first_obstacle()
if problem then
  end_turn()
  return redis.error_reply(problem)
end

local position = 2
local function in_steps(count, action)
  for index = position, position + count - 1 do action(checked[index] or cmsgpack.unpack(ARGV[index])) end
  position = position + count
end

-- At maxmemory Redis judges a script by its first write. A backlog must still drain.
if delivery then
  in_steps(steps.entries, function(ids) redis.call('XACK', delivery.stream, delivery.group, unpack(ids)) end)
elseif plan.frees_memory then
  end_turn()
end

for _, write in ipairs(plan.writes) do
  if write.steps == 0 then redis.call(write.command, write.key) end
  in_steps(write.steps, function(values) redis.call(write.command, write.key, unpack(values)) end)
end

in_steps(steps.log, function(values)
  local entry = values[1]
  local length = redis.call('RPUSH', keys.log, entry)
  local size = redis.call('HINCRBY', keys.head, 'log_bytes', #entry)
  while length > 1 and (length > LOG_ENTRIES or size > LOG_BYTES) do
    size = redis.call('HINCRBY', keys.head, 'log_bytes', string.format('%d', -#redis.call('LPOP', keys.log)))
    length = length - 1
  end
end)

in_steps(steps.predictions, function(predictions)
  for index = 1, #predictions do redis.call('XADD', keys.output, '*', 'data', predictions[index]) end
end)

local function bound(stream, limit, counter)
  local length = redis.call('XLEN', stream)
  local excess = math.min(length - limit, MOST_TRIMMED)
  if excess <= 0 then return end
  local unread = 0
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    for index = 1, #group, 2 do
      if group[index] == 'last-delivered-id' then
        local read = #redis.call('XRANGE', stream, '-', group[index + 1], 'COUNT', excess)
        unread = math.max(unread, excess - read)
      end
    end
  end
  redis.call('XTRIM', stream, 'MAXLEN', length - excess)
  if unread > 0 then redis.call('HINCRBY', keys.stats, counter, unread) end
end

if delivery then
  bound(keys.output, limits.output, 'dropped_predictions')
  bound(keys.dead, limits.dead, 'dropped_dead_letters')
end

if steps.kept + steps.unkept > 0 then
  local bytes = tonumber(redis.call('HGET', keys.stats, 'answer_bytes') or 0)
  local function release_bytes(ids)
    for _, old in ipairs(redis.call('HMGET', keys.answers, unpack(ids))) do bytes = bytes - #(old or '') end
  end
  local function unkeep(ids)
    release_bytes(ids)
    redis.call('HDEL', keys.answers, unpack(ids))
    redis.call('ZREM', keys.answer_order, unpack(ids))
  end
  in_steps(steps.kept, function(kept)
    local number = redis.call('HINCRBY', keys.stats, 'answer_number', #kept / 2) - #kept / 2
    local ids, order = {}, {}
    for index = 1, #kept, 2 do
      number = number + 1
      ids[#ids + 1] = kept[index]
      order[index], order[index + 1] = string.format('%d', number), kept[index]
      bytes = bytes + #kept[index + 1]
    end
    release_bytes(ids)
    redis.call('HSET', keys.answers, unpack(kept))
    redis.call('ZADD', keys.answer_order, unpack(order))
  end)
  in_steps(steps.unkept, unkeep)

  local count = redis.call('ZCARD', keys.answer_order)
  local floor = math.max(count - MOST_TRIMMED, 0)
  while count > floor and (count > limits.answers or bytes > limits.answer_bytes) do
    local oldest = math.max(math.min(count - limits.answers, 32), 1)
    unkeep(redis.call('ZRANGE', keys.answer_order, 0, oldest - 1))
    count = count - oldest
  end
  redis.call('HSET', keys.stats, 'answer_bytes', string.format('%d', bytes))
end

end_turn()
return 'ok'
