-- Replaces one dead letter with an entry on a stream, once, however many callers try.
--
-- KEYS    dead, that stream
-- ARGV    plan, then the entry's fields and values as a MessagePack array
-- plan    letter: its id on dead
-- Result  1 if it was moved, 0 if it had gone already

local letter = cjson.decode(ARGV[1]).letter
if #redis.call('XRANGE', KEYS[1], letter, letter) == 0 then return 0 end
redis.call('XADD', KEYS[2], '*', unpack(cmsgpack.unpack(ARGV[2])))
return redis.call('XDEL', KEYS[1], letter)
