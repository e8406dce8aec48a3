-- One consistent look at a model; for a writer, also takes or renews the turn to write.
--
-- KEYS    head, log, rows, examples, answers, turn, next turn, input
-- ARGV    plan, then MessagePack arrays: example ids, answer ids, and any steps of features
-- plan    stamp, version: the head that the caller has
--         writer, lease: who wants the turn, and for how many milliseconds
--         bytes: stop reading examples, and answers, past this size
--         clock: also read the time and the input's last entry id
-- Result  false if it is another writer's turn, or else
--         {head fields or false if unchanged, missed log entries, rows, examples, answers, clock}
--         Examples, answers and each step of rows are MessagePack; an absent row is false.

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

local function records(key, packed_ids)
  local ids, values, budget = cmsgpack.unpack(packed_ids), {}, plan.bytes
  for first = 1, #ids, 32 do
    local found = redis.call('HMGET', key, unpack(ids, first, math.min(first + 31, #ids)))
    for index = 1, #found do
      local value = found[index] or ''
      values[first + index - 1] = value
      budget = budget - #value
    end
    if budget < 0 then break end
  end
  return cmsgpack.pack(values)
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

local found_rows = {}
for step = 4, #ARGV do
  found_rows[step - 3] = cmsgpack.pack(redis.call('HMGET', rows, unpack(cmsgpack.unpack(ARGV[step]))))
end
return {fields, missed, found_rows, records(examples, ARGV[2]), records(answers, ARGV[3]), clock}
