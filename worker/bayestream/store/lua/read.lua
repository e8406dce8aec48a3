-- One consistent look at a model; for a writer, also takes or renews the turn to write.
--
-- KEYS    head, log, rows, examples, answers, turn, next turn, input
-- ARGV    plan, then plan.features features, plan.examples example ids, plan.answers answer ids
-- plan    stamp, version: the head that the caller has
--         writer, lease: who wants the turn, and for how many milliseconds
--         bytes: stop reading examples, and answers, past this size
--         clock: also read the time and the input's last entry id
-- Result  false if it is another writer's turn, or else
--         {head fields or false if unchanged, missed log entries, rows, examples, answers, clock}

local plan = cjson.decode(ARGV[1])
local head, log, rows, examples, answers, turn, next_turn, input = unpack(KEYS)

if plan.writer then
  -- A first write that frees memory lets the later ones through at maxmemory.
  redis.call('PEXPIRE', turn, 1, 'NX')
  local holder, waiter = redis.call('GET', turn), redis.call('GET', next_turn)
  local next_in_line = not waiter or waiter == plan.writer
  if holder ~= plan.writer and (holder or not next_in_line) then
    -- Keeping a place stops a busy writer from starving the others.
    if next_in_line then redis.call('SET', next_turn, plan.writer, 'PX', 100) end
    return false
  end
  redis.call('SET', turn, plan.writer, 'PX', plan.lease)
  if waiter == plan.writer then redis.call('DEL', next_turn) end
end

local fields, missed = false, {}
local current = redis.call('HMGET', head, 'stamp', 'version', 'format')
if (current[1] or '') ~= plan.stamp or (current[3] or plan.format) ~= plan.format then
  fields = redis.call('HGETALL', head)
  local behind = tonumber(current[2] or 0) - plan.version
  if plan.stamp ~= '' and behind > 0 and behind <= redis.call('LLEN', log) then
    missed = redis.call('LRANGE', log, -behind, -1)
  end
end

local position = 2
local function fetch(key, count, step, budget)
  local values, last = {}, position + count - 1
  for first = position, last, step do
    local found = redis.call('HMGET', key, unpack(ARGV, first, math.min(first + step - 1, last)))
    local offset = first - position
    for index = 1, #found do
      local value = found[index] or ''
      values[offset + index] = value
      budget = budget - #value
    end
    if budget < 0 then break end
  end
  position = last + 1
  return values
end

local clock = false
if plan.clock then
  clock = redis.call('TIME')
  clock[3] = '0-0'
  if redis.call('TYPE', input).ok == 'stream' then
    local info = redis.call('XINFO', 'STREAM', input)
    for index = 1, #info, 2 do
      if info[index] == 'last-generated-id' then clock[3] = info[index + 1] end
    end
  end
end

local found_rows = fetch(rows, plan.features, 2000, math.huge)
local found_examples = fetch(examples, plan.examples, 32, plan.bytes)
return {fields, missed, found_rows, found_examples, fetch(answers, plan.answers, 32, plan.bytes), clock}
