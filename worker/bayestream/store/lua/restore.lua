-- Adds predictions from a backup to those that await a label. Where an id has two, the later stays.
--
-- KEYS    answers, their order, stats
-- ARGV    an empty plan, then a MessagePack array of ids, each with its place in the order, its
--         order key and its record
-- Result  nothing

local answers, order, stats = unpack(KEYS)
local values = cmsgpack.unpack(ARGV[2])

local function is_later(order_key, other) -- byte by byte, since > follows the server's locale
  for index = 1, #order_key do
    local byte, other_byte = string.byte(order_key, index), string.byte(other, index) or 0
    if byte ~= other_byte then return byte > other_byte end
  end
  return false
end

for index = 1, #values, 4 do
  local id, place, order_key, record = unpack(values, index, index + 3)
  local held = redis.call('HGET', answers, id)
  if not (held and is_later(cjson.decode(held)[2], order_key)) then
    redis.call('HSET', answers, id, record)
    redis.call('ZADD', order, 'NX', place, id)
    redis.call('HINCRBY', stats, 'answer_bytes', string.format('%d', #record - #(held or '')))
  end
end
