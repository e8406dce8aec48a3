-- A hash of heartbeats has each worker's name, and a value that starts with a time.
--
-- Gives   drop_silent

local function drop_silent(beats, now, silence)
  for name, beat in pairs(as_table(redis.call('HGETALL', beats))) do
    if now - tonumber(string.match(beat, '%d+')) > silence then redis.call('HDEL', beats, name) end
  end
end
