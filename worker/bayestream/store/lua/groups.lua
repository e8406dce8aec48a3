-- The other consumer groups that keep finished entries on the input from being trimmed.
--
-- KEYS    input
-- ARGV    plan
-- plan    group: our own
--         finished: an estimate of how many of the stream's entries are
--         fewest: how many a group must hold back to be named
-- Result  for each such group: {name, entries held back, 1 if there may be more, entries pending}

local input, plan = KEYS[1], cjson.decode(ARGV[1])
local STEP, MOST_COUNTED, MOST_BYTES = 16, 10000, 16777216
local bytes = 0 -- for all groups together
if redis.call('TYPE', input).ok ~= 'stream' then return {} end

-- The two ends, for XRANGE, of what a group is done with and of what it still needs.
local function divide(group)
  if group.pending == 0 then return group['last-delivered-id'], '(' .. group['last-delivered-id'] end
  local oldest = redis.call('XPENDING', input, group.name)[2]
  return '(' .. oldest, oldest
end

local function count_between(from, to, most)
  local count = 0
  while count < most and bytes < MOST_BYTES do
    local found = redis.call('XRANGE', input, from, to, 'COUNT', STEP)
    count = count + #found
    if #found < STEP then return count, false end
    from = '(' .. found[STEP][1]
    for _, entry in ipairs(found) do bytes = bytes + bytes_in(entry[2]) end
  end
  return count, true
end

local own, others = nil, {}
for _, fields in ipairs(redis.call('XINFO', 'GROUPS', input)) do
  local group = as_table(fields)
  if group.name == plan.group then own = group else others[#others + 1] = group end
end
if not own or #others == 0 then return {} end

-- The estimate rests on the group's lag, which Redis 7.0 overstates for good after a loss.
local last_finished, first_unfinished = divide(own)
local unfinished, are_many = count_between(first_unfinished, '+', plan.fewest)
local finished = are_many and plan.finished or redis.call('XLEN', input) - unfinished
bytes = 0

local holding = {}
for _, group in ipairs(others) do
  local last_done, first_needed = divide(group)
  -- The stream is trimmed up to the hindmost group, so that one needs no counting.
  local held, is_cut_short = finished, false
  if #redis.call('XRANGE', input, '-', last_done, 'COUNT', 1) > 0 then
    held, is_cut_short = count_between(first_needed, last_finished, MOST_COUNTED / #others + plan.fewest)
  end
  if held >= plan.fewest then
    holding[#holding + 1] = {group.name, held, is_cut_short and 1 or 0, group.pending}
  end
end
return holding
