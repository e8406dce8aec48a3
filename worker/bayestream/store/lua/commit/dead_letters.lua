-- Dead letters. A label that came before its message waits among them, and goes back to the input
-- when that arrives. early_labels lists the letters that await each id.
--
-- Gives   add_letters, take_up_early_labels

local MOST_LISTED = 2000 -- bytes: the ids of about a hundred letters that await one message

local function letters_in(listed)
  local found = {}
  for letter in string.gmatch(listed or '', '%S+') do
    found[#found + 1] = redis.call('XRANGE', keys.dead, letter, letter)[1]
  end
  return found
end

local function take_up(id, listed)
  for _, letter in ipairs(letters_in(listed)) do
    local fields = letter[2]
    fields[#fields + 1], fields[#fields + 2] = 'bayestream.letter', letter[1]
    redis.call('XADD', keys.input, '*', unpack(fields))
    redis.call('XDEL', keys.dead, letter[1])
  end
  redis.call('HDEL', keys.early_labels, id)
end

-- Returns whether the letter now waits.
local function await(id, letter, is_first_refusal)
  -- Letters are trimmed or deleted without a word, so each new one sweeps a few places.
  local sample = redis.call('HRANDFIELD', keys.early_labels, 3, 'WITHVALUES')
  for index = 1, #sample, 2 do
    if #letters_in(string.match(sample[index + 1], '^%S+')) == 0 then
      redis.call('HDEL', keys.early_labels, sample[index])
    end
  end
  local listed = letter .. ' ' .. (redis.call('HGET', keys.early_labels, id) or '')
  -- Predictions take no lock, so its message may have come since the label was judged.
  if is_first_refusal and redis.call('HEXISTS', keys.answers, id) == 1 then
    take_up(id, listed)
    return false
  end
  redis.call('HSET', keys.early_labels, id, string.match(string.sub(listed, 1, MOST_LISTED), '.* '))
  return true
end

-- Returns whether any of them now waits for its message.
local function add_letters()
  local any_waits = false
  in_steps(parts.letters, function(letters)
    for _, each in ipairs(letters) do
      local fields, awaited_id, is_first_refusal = each[1], each[2], each[3]
      local letter = add_entry(keys.dead, fields)
      if awaited_id ~= '' and await(awaited_id, letter, is_first_refusal) then any_waits = true end
    end
  end)
  return any_waits
end

local function arrive(values, stride)
  local ids = {}
  for index = 1, #values, stride do ids[#ids + 1] = values[index] end
  for index, listed in ipairs(redis.call('HMGET', keys.early_labels, unpack(ids))) do
    if listed then take_up(ids[index], listed) end
  end
end

local function take_up_early_labels()
  in_steps(parts.learned, function(ids) arrive(ids, 1) end)
  in_steps(parts.kept, function(kept) arrive(kept, 2) end)
end
