-- Whether every write of a commit will succeed. Nothing here writes.
--
-- Gives   owns_every_entry; wrong_type and first_obstacle, which return an error's text or nil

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
