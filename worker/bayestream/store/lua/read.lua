-- One consistent look at a model; for a writer, also takes or renews the write lock.
--
-- KEYS    head, examples, answers, rows of format 1, lock, next lock, input
-- ARGV    plan, then MessagePack arrays: ids, and any steps of the names of rows
-- plan    stamp, format: of the head that the caller has, if any
--         writer, lock_ms: who wants the lock, and for how long
--         bytes: serve no more ids once their records have passed this size
--         clock: also read the time and the input's last entry id
-- Result  false if it is another writer's lock, or else
--         {head fields or false if unchanged, examples, answers, rows, clock}
--         Examples, answers and each step of rows are MessagePack; an absent record is empty.

local plan = cjson.decode(ARGV[1])
local head, examples, answers, rows, lock, next_writer, input = unpack(KEYS)
local STEP = 32 -- small, since any record may be huge

if plan.writer then
  -- A first write that frees memory lets the later ones through at maxmemory.
  redis.call('PEXPIRE', lock, 1, 'NX')
  local holder, waiter = redis.call('GET', lock), redis.call('GET', next_writer)
  local next_in_line = not waiter or waiter == plan.writer
  if holder ~= plan.writer and (holder or not next_in_line) then
    -- Keeping a place stops a busy writer from starving the others.
    if next_in_line then redis.call('SET', next_writer, plan.writer, 'PX', 100) end
    return false
  end
  redis.call('SET', lock, plan.writer, 'PX', plan.lock_ms)
  if waiter == plan.writer then redis.call('DEL', next_writer) end
end

local fields, current = false, redis.call('HMGET', head, 'stamp', 'format')
if (current[1] or '') ~= plan.stamp or (current[2] or plan.format) ~= plan.format then
  fields = redis.call('HGETALL', head)
end

local ids, budget, found_examples, found_answers = cmsgpack.unpack(ARGV[2]), plan.bytes, {}, {}
local has_answers = #ids > 0 and redis.call('EXISTS', answers) == 1
for first = 1, #ids, STEP do
  local last = math.min(first + STEP - 1, #ids)
  local some_examples = redis.call('HMGET', examples, unpack(ids, first, last))
  local some_answers = has_answers and redis.call('HMGET', answers, unpack(ids, first, last))
  for index = first, last do
    local example = some_examples[index - first + 1] or ''
    found_examples[index], budget = example, budget - #example
    if has_answers then
      local answer = some_answers[index - first + 1] or ''
      found_answers[index], budget = answer, budget - #answer
    end
    if budget < 0 then break end
  end
  if budget < 0 then break end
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
for step = 3, #ARGV do
  found_rows[step - 2] = cmsgpack.pack(redis.call('HMGET', rows, unpack(cmsgpack.unpack(ARGV[step]))))
end
return {fields, cmsgpack.pack(found_examples), cmsgpack.pack(found_answers), found_rows, clock}
