-- The plan's own writes, and the answers that go out on streams.
--
-- Gives   apply_writes, send_answers, add_entry
--         added: by stream, how many entries and bytes this commit gave it, and the first id

local added = {}

local function note_added(stream, id, bytes)
  local new = added[stream] or {entries = 0, bytes = 0, first = id}
  new.entries = new.entries + 1
  new.bytes = new.bytes + bytes
  added[stream] = new
end

local function add_answer(stream, data)
  note_added(stream, redis.call('XADD', stream, '*', 'data', data), #'data' + #data)
end

local function add_entry(stream, fields)
  local id = redis.call('XADD', stream, '*', unpack(fields))
  note_added(stream, id, bytes_in(fields))
  return id
end

local function add_to_journal(write)
  local title = write.command .. ' ' .. write.key
  if write.steps[1] > write.steps[2] then redis.call('RPUSH', keys.journal, title, '') end
  for index = write.steps[1], write.steps[2] do redis.call('RPUSH', keys.journal, title, ARGV[index]) end
end

local function apply_writes(is_followed)
  for _, write in ipairs(plan.writes) do
    if write.steps[1] > write.steps[2] then redis.call(write.command, write.key) end
    in_steps(write.steps, function(values)
      if write.command == 'XADD' then return add_entry(write.key, {unpack(values, 2)}) end
      redis.call(write.command, write.key, unpack(values))
    end)
    if is_followed and (write.type == 'hash' or not write.type) then add_to_journal(write) end
  end
end

local function send_answers()
  in_steps(parts.predictions, function(predictions)
    for index = 1, #predictions do add_answer(keys.output, predictions[index]) end
  end)
  local is_usable = {} -- by a caller's own stream
  in_steps(parts.replies, function(replies)
    for index = 1, #replies, 2 do
      local stream = replies[index]
      if is_usable[stream] == nil then is_usable[stream] = not wrong_type(stream, 'stream') end
      add_answer(is_usable[stream] and stream or keys.output, replies[index + 1])
    end
  end)
end
