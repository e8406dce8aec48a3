-- Reads a model at one instant; for a writer, also takes or renews the write lock.
--
-- KEYS    head, examples, answers, backlog, lock, next writer, input, erased, decisions, stats
-- ARGV    plan, then the ids as a MessagePack array
-- plan    stamp: of the head that the caller has, if any
--         writer, lock_ms: who wants the lock, and for how long; waits: and will ask again
--         bytes: serve no more ids once their records have passed this size
--         clock: also read the time and the input's last entry id
-- Result  false if another writer has the lock, or else
--         {head fields or false if unchanged, examples, answers, backlog, clock, whether erased
--         and decisions exist, the latest answer's number and the log if there are answers}
--         The three sorts of record are MessagePack arrays. An absent record is empty, and so is
--         the array of answers, or of the backlog, if the model has none.

local plan = cjson.decode(ARGV[1])
local head, examples, answers, backlog, lock, next_writer, input, erased, decisions, stats = unpack(KEYS)
local STEP = 32 -- small, since any record may be huge

if plan.writer then
  -- A first write that frees memory lets the later ones through at maxmemory.
  redis.call('PEXPIRE', lock, 1, 'NX')
  local holder, waiter = redis.call('GET', lock), redis.call('GET', next_writer)
  local next_in_line = not waiter or waiter == plan.writer
  if holder ~= plan.writer and (holder or not next_in_line) then
    -- Keeping a place stops a busy writer from starving the others.
    if next_in_line and plan.waits then redis.call('SET', next_writer, plan.writer, 'PX', 100) end
    return false
  end
  redis.call('SET', lock, plan.writer, 'PX', plan.lock_ms)
  if waiter == plan.writer then redis.call('DEL', next_writer) end
end

local fields = (redis.call('HGET', head, 'stamp') or '') ~= plan.stamp and redis.call('HGETALL', head)

local ids, budget = cmsgpack.unpack(ARGV[2]), plan.bytes
local found_examples, found_answers, found_rows = {}, {}, {}
local has_backlog = #ids > 0 and redis.call('EXISTS', backlog) == 1
local has_answers = #ids > 0 and redis.call('EXISTS', answers) == 1
for first = 1, #ids, STEP do
  local last = math.min(first + STEP - 1, #ids)
  local some_examples = redis.call('HMGET', examples, unpack(ids, first, last))
  local some_answers = has_answers and redis.call('HMGET', answers, unpack(ids, first, last))
  local some_rows = has_backlog and redis.call('HMGET', backlog, unpack(ids, first, last))
  for index = first, last do
    local example = some_examples[index - first + 1] or ''
    found_examples[index], budget = example, budget - #example
    if has_answers then
      local answer = some_answers[index - first + 1] or ''
      found_answers[index], budget = answer, budget - #answer
    end
    if has_backlog then
      local row = some_rows[index - first + 1] or ''
      found_rows[index], budget = row, budget - #row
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
    clock[3] = as_table(redis.call('XINFO', 'STREAM', input))['last-generated-id'] or '0-0'
  end
end

local others = {redis.call('EXISTS', erased), #ids > 0 and redis.call('EXISTS', decisions) or 0}
local log = has_answers and redis.call('HMGET', stats, 'answer_count', 'answer_log')
return {
  fields, cmsgpack.pack(found_examples), cmsgpack.pack(found_answers), cmsgpack.pack(found_rows),
  clock, others, log,
}
